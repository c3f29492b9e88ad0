import sql from 'sql-template-tag';
import { deleteInput } from '../../delete-input.ts';
import { equalsColumn, inInput } from '../../lookups.ts';
import { unlessConflict } from '../../retry-on-conflict.ts';
import { inputOf, integer, queueInput, type Statement, text } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { applyMoves } from './apply-moves.ts';
import { readJobStates } from './job-states.ts';

/** The limits of one batch: how many jobs, how many rows of `reprise_successes`, and how many queues. */
const PRUNE_JOBS = 1000;
const PRUNE_ROWS = 200;
const PRUNE_QUEUES = 20;

/**
 * How long a bulk action is kept. Its request reads the number of changed entries from it, and has been answered long
 * before this.
 */
const BULK_ACTION_KEPT_MS = 86_400_000;

/** A queue, and a time. The queue's jobs that finished by that time may be deleted. */
interface Cutoff {
  readonly queue: string;
  readonly until: number;
}

/** The jobs of one queue whose success was recorded together. `ids` is JSON. */
interface SuccessRow {
  queue: string;
  at: number;
  firstId: number;
  ids: string;
}

/** When the oldest success that is still kept was recorded, for the named queues or for all. */
export async function readOldestSuccesses(
  store: Store,
  queues?: readonly string[],
): Promise<Map<string, number | null>> {
  const select = sql`
    select name, (select at from reprise_successes s where s.queue = q.name order by at limit 1) as at from reprise_queues q`;
  const rows = await store.rows<{ name: string; at: number | null }>(
    queues ? { input: queueInput(queues), sql: sql`${select} where ${inInput('name', 'queue')}` } : { sql: select },
  );
  return new Map(rows.map(({ name, at }) => [name, at]));
}

/**
 * Deletes a small batch of jobs that succeeded without ever failing. The batch is divided equally among the first
 * `PRUNE_QUEUES` queues.
 */
export async function pruneSucceeded(store: Store, cutoffs: readonly Cutoff[]): Promise<void> {
  const sharing = cutoffs.slice(0, PRUNE_QUEUES);
  const share = Math.ceil(PRUNE_JOBS / sharing.length);
  const oldest = await store.read(
    sharing.map(
      ({ queue, until }): Statement<SuccessRow> => ({
        sql: sql`
          select queue, at, first_id as "firstId", ids from reprise_successes
          where queue = ${queue} and at <= ${until} order by at limit ${Math.ceil(PRUNE_ROWS / sharing.length)}`,
      }),
    ),
  );
  const ids: number[] = [];
  const taken = oldest.flatMap((rows) => {
    // One row may list more jobs than a whole batch. The remaining queues are then left for a later batch.
    const end = Math.min(ids.length + share, PRUNE_JOBS);
    return rows.filter((row) => ids.length < end && ids.push(...JSON.parse(row.ids)));
  });
  const batches = inputOf(taken, {
    first_id: integer(({ firstId }) => firstId),
    at: integer(({ at }) => at),
    queue: text(({ queue }) => queue),
  });
  await remove(store, ids, deleteInput(store.dialect, 'reprise_successes', batches));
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

/** Deletes finished bulk actions. The latest one is kept, because the next action's id is calculated from it. */
export async function pruneBulkActions(store: Store): Promise<void> {
  const prune = sql`
    delete from reprise_bulk_actions as a
    where id < (select max(id) from reprise_bulk_actions) and at < ${store.now() - BULK_ACTION_KEPT_MS}
      and not exists (select 1 from reprise_bulk_chunks where ${equalsColumn('action_id', 'a.id')})`;
  await store.write([{ sql: prune }]);
}

/** Deletes the jobs. Their status needs no second check, because `succeeded` and `resolved` are final. */
async function remove(store: Store, ids: readonly number[], ...alongside: Statement[]): Promise<void> {
  const jobs = await readJobStates(store, ids);
  const moves = [...jobs.values()].map((from) => ({ from, to: null }));
  await unlessConflict(applyMoves(store, moves, alongside));
}
