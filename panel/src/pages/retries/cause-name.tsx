import type { ReactNode } from 'react';
import { useRead } from '../../api/use-read.ts';
import { causeText } from '../cause/cause.ts';

/**
 * Looks up a cause by its id and shows its error. The id is shown while that loads, or if the cause has no entries
 * left.
 */
export function CauseName({ id }: { id: string }): ReactNode {
  const { data } = useRead('GET /admin/dlq/causes', { input: { cause_id: id, status: 'all' } });
  const cause = data?.items.find((cause) => cause.id === id);
  const name = cause ? causeText(cause) : id;
  return <span title={name}>{name}</span>;
}
