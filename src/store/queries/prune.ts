import sql from 'sql-template-tag';
import { unlessConflict } from '../retry-on-conflict.ts';
import { deleteInput, inputOf, integer, type Statement, text } from '../statement.ts';
import type { Store } from '../store.ts';
import { applyMoves } from './apply-moves.ts';
import { readJobStates } from './job-states.ts';

const PRUNE_JOBS = 1000;

/** Long past the reply to its request, which reads how many it moved. */
const BULK_ACTION_KEPT_MS = 86_400_000;

/** A queue, and the time up to which its finished jobs may go. */
interface Cutoff {
  readonly queue: string;
  readonly until: number;
}

/** Removes a small batch of jobs that succeeded without ever failing. Returns whether there were any. */
export async function pruneSucceeded(store: Store, cutoffs: readonly Cutoff[]): Promise<boolean> {
  const [cutoff] = await store.rows<Cutoff>({
    input: inputOf(cutoffs, { queue: text(({ queue }) => queue), until: integer(({ until }) => until) }),
    sql: sql`
      select queue, until from input
      where exists (select 1 from reprise_successes s where s.queue = input.queue and s.at <= input.until)`,
  });
  if (!cutoff) return false;
  const oldest = await store.rows<{ at: number; firstId: number; ids: string }>({
    sql: sql`
      select at, first_id as "firstId", ids from reprise_successes
      where queue = ${cutoff.queue} and at <= ${cutoff.until} order by at limit 200`,
  });
  const ids: number[] = [];
  const taken = oldest.filter((batch) => ids.length < PRUNE_JOBS && ids.push(...JSON.parse(batch.ids)));
  const batches = inputOf(taken, {
    first_id: integer(({ firstId }) => firstId),
    at: integer(({ at }) => at),
    queue: text(() => cutoff.queue),
  });
  await remove(store, ids, deleteInput(store.dialect, 'reprise_successes', batches));
  return true;
}

/** Removes a small batch of resolved entries. Returns whether more may be left. */
export async function pruneResolved(store: Store, { queue, until }: Cutoff): Promise<boolean> {
  const old: Statement<{ id: number }> = {
    sql: sql`
      select id from reprise_entries
      where status = 'resolved' and last_failed_at <= ${until} and changed_at <= ${until} and queue = ${queue}
      limit ${PRUNE_JOBS}`,
  };
  const [entries] = await store.scan([old]);
  const ids = entries.map(({ id }) => id);
  await remove(store, ids);
  return ids.length === PRUNE_JOBS;
}

/** Deletes the plans of finished bulk actions. The latest stays, as the next takes its id from it. */
export async function pruneBulkActions(store: Store): Promise<void> {
  const prune = sql`
    delete from reprise_bulk_actions as a
    where id < (select max(id) from reprise_bulk_actions) and at < ${store.now() - BULK_ACTION_KEPT_MS}
      and not exists (select 1 from reprise_bulk_chunks where action_id == a.id)`;
  await store.write([{ sql: prune }]);
}

/** Nothing leads out of `succeeded` or `resolved`, so a job that was chosen is still fit to go. */
async function remove(store: Store, ids: readonly number[], ...alongside: Statement[]): Promise<void> {
  const jobs = await readJobStates(store, ids);
  const moves = [...jobs.values()].map((from) => ({ from, to: null }));
  await unlessConflict(applyMoves(store, moves, alongside));
}
