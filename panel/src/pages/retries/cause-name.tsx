import type { ReactNode } from 'react';
import { useRead } from '../../api/use-read.ts';

/** A cause's error, for where only its id is at hand. The id stands in while it loads, or if it has no entries left. */
export function CauseName({ id }: { id: string }): ReactNode {
  const { data } = useRead('GET /admin/dlq/causes', { input: { cause_id: id, status: 'all' } });
  const name = data?.items.find((cause) => cause.id === id)?.pattern ?? id;
  return <span title={name}>{name}</span>;
}
