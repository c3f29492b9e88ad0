import type { ReactNode } from 'react';
import type { Entry } from '../../api/endpoints.ts';
import { useRead } from '../../api/use-read.ts';

/** Says what a replay does with the earlier steps of those selected entries that failed in a step. */
export function SelectedSteps({ entries }: { entries: readonly Pick<Entry, 'queue' | 'step'>[] }): ReactNode {
  const names = new Set(entries.filter(({ step }) => step !== null).map(({ queue }) => queue));
  const queues = useRead('GET /admin/queues', { enabled: names.size > 0 }).data?.items;
  if (!queues || names.size === 0) return null;
  const restarts = queues.some(({ name, resume }) => names.has(name) && !resume);
  return <span className="small">{restarts ? 'A replay repeats steps' : 'A replay skips done steps'}</span>;
}
