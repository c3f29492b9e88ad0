import sql from 'sql-template-tag';
import { equalsColumn } from '../../lookups.ts';
import { unlessConflict } from '../../retry-on-conflict.ts';
import type { Statement } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { applyMoves } from '../jobs/apply-moves.ts';
import { readJobStates } from '../jobs/job-states.ts';
import { pruneSucceeded, readOldestSuccesses } from '../jobs/prune.ts';

const BATCH_ROWS = 1000;

/**
 * The steps that remove what a queue has left behind: its jobs that finished by `until`, and then their keys. Each call
 * of a step removes one small batch, and returns true if more may be left.
 */
export function removalSteps(store: Store, queue: string, until: number): (() => Promise<boolean>)[] {
  return [
    () => removeSucceeded(store, queue, until),
    () => removeEntries(store, queue, 'resolved', until),
    () => removeEntries(store, queue, 'discarded', until),
    () => removeKeys(store, queue),
  ];
}

async function removeSucceeded(store: Store, queue: string, until: number): Promise<boolean> {
  const oldest = (await readOldestSuccesses(store, [queue])).get(queue) ?? Infinity;
  if (oldest > until) return false;
  await pruneSucceeded(store, [{ queue, until }]);
  return true;
}

/** Removes a small batch of the entries that have had this status since `until`. Returns whether more may be left. */
export async function removeEntries(
  store: Store,
  queue: string,
  status: 'resolved' | 'discarded',
  until: number,
): Promise<boolean> {
  const finished: Statement<{ id: number }> = {
    sql: sql`
      select id from reprise_entries e where status = ${status} and queue = ${queue} and changed_at <= ${until}
        and not exists (select 1 from reprise_live l where ${equalsColumn('l.id', 'e.id')})
      limit ${BATCH_ROWS}`,
  };
  const ids = (await store.scan([finished]))[0].map(({ id }) => id);
  if (ids.length === 0) return false;
  // An operator may have restored or replayed one of them since it was selected.
  const jobs = [...(await readJobStates(store, ids)).values()].filter((job) => job.status === status);
  const removed = await unlessConflict(
    applyMoves(
      store,
      jobs.map((from) => ({ from, to: null })),
    ),
  );
  return !removed || ids.length === BATCH_ROWS;
}

async function removeKeys(store: Store, queue: string): Promise<boolean> {
  const hasNoJob = sql`not exists (select 1 from reprise_jobs j where ${equalsColumn('j.id', 'k.job_id')})`;
  const names = sql`select name from reprise_keys k where queue = ${queue} and ${hasNoJob} limit ${BATCH_ROWS}`;
  const [removed] = await store.write([
    {
      sql: sql`
        delete from reprise_keys as k where queue = ${queue} and ${store.dialect.among('name', names)} and ${hasNoJob}
        returning job_id`,
    },
    // These are left by successors that were cancelled.
    { sql: sql`delete from reprise_successors as k where queue = ${queue} and ${hasNoJob}` },
  ]);
  return removed.length === BATCH_ROWS;
}
