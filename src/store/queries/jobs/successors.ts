import sql from 'sql-template-tag';
import { NEVER_DUE } from '../../../core/jobs/due-time.ts';
import { type Move, nextState, type UndoPoint } from '../../../core/jobs/job-state.ts';
import { LockTimeout } from '../../driver.ts';
import { equalsColumn, equalsInput, inInput } from '../../lookups.ts';
import { unlessConflict } from '../../retry-on-conflict.ts';
import { idInput, inputOf, insertInput, integer, type Statement, text } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { moveStatements } from './apply-moves.ts';
import { type ReadJob, readJobStates } from './job-states.ts';
import { isUnfinished } from './predecessors.ts';

// A successor is a job that was added with `onDuplicate: 'replace'` after its key's job had started. Nothing is written
// to that earlier job, so an add in a caller's transaction never delays its outcome. Instead, the workers of the queue
// look for successors whose predecessor has ended.

const RELEASED_AT_ONCE = 1000;

/** A job that waits for its predecessor, and the due time that it gets afterwards. */
export interface Successor {
  readonly id: number;
  readonly queue: string;
  readonly predecessorId: number;
  /** Whether the predecessor is to be removed, unless a worker has claimed it. */
  readonly supersedes?: boolean | undefined;
  readonly dueAt: number;
}

export function insertSuccessorsStatement(successors: readonly Successor[]): Statement {
  return insertInput(
    'reprise_successors',
    inputOf(successors, {
      job_id: integer(({ id }) => id),
      queue: text(({ queue }) => queue),
      predecessor_id: integer(({ predecessorId }) => predecessorId),
      supersedes: integer(({ supersedes }) => (supersedes ? 1 : 0)),
      due_at: integer(({ dueAt }) => dueAt),
    }),
  );
}

/** Changes the due times that successors get. It belongs after their moves, whose version check guards it. */
export function rescheduleSuccessorsStatement(successors: readonly Pick<Successor, 'id' | 'dueAt'>[]): Statement {
  return {
    input: inputOf(successors, { id: integer(({ id }) => id), due_at: integer(({ dueAt }) => dueAt) }),
    sql: sql`update reprise_successors as s set due_at = input.due_at from input where ${equalsInput('s.job_id', 'id')}`,
  };
}

/** Gives their due times to some of the queue's successors whose predecessor has ended. Returns how many it released. */
export async function releaseSuccessors(store: Store, queue: string): Promise<number> {
  // These are about to be removed, and a worker must not get one first.
  const superseded = sql`select predecessor_id from reprise_successors where queue = ${queue} and supersedes = 1`;
  const ready = await store.rows<Ready>({
    sql: sql`
      select s.job_id as id, s.due_at as "dueAt", (select version from reprise_live where ${equalsColumn('id', 's.job_id')}) as version
      from reprise_successors s
      where s.queue = ${queue} and not ${isUnfinished('s.predecessor_id')} and s.job_id not in (${superseded})
      limit ${RELEASED_AT_ONCE}`,
  });
  const jobs = await readJobStates(
    store,
    ready.map(({ id }) => id),
  );
  // A job that was replaced between the two reads has another due time by now, and is left for the next call.
  const unchanged = ready.filter(
    ({ id, version }) => jobs.get(id)?.dueAt !== NEVER_DUE || jobs.get(id)?.version === version,
  );
  return release(store, unchanged, jobs);
}

interface Ready extends Pick<Successor, 'id' | 'dueAt'> {
  readonly version: number | null;
}

/**
 * A caller's open transaction may be replacing one of the jobs. The write does not wait for that. It is split in half
 * repeatedly, until only that job is left out.
 */
async function release(store: Store, ready: readonly Ready[], jobs: ReadonlyMap<number, ReadJob>): Promise<number> {
  if (ready.length === 0) return 0;
  const moves = ready.flatMap(({ id, dueAt }): Move[] => {
    const from = jobs.get(id);
    return from?.dueAt === NEVER_DUE ? [{ from, to: { ...nextState(from, from.status), dueAt } }] : [];
  });
  const statements = [
    ...(await moveStatements(store, moves)),
    releaseCancelledStatement(ready, jobs),
    {
      input: idInput(ready.map(({ id }) => id)),
      sql: sql`delete from reprise_successors where ${inInput('job_id', 'id')}`,
    },
  ];
  try {
    if (await unlessConflict(store.write(store.dialect.keyLocks?.withoutWaiting(statements) ?? statements)))
      return ready.length;
  } catch (error) {
    if (!(error instanceof LockTimeout)) throw error;
  }
  if (ready.length === 1) return 0;
  const half = ready.length >> 1;
  return (await release(store, ready.slice(0, half), jobs)) + (await release(store, ready.slice(half), jobs));
}

/** Gives a cancelled successor its due time for the case that it is undone. It conflicts with an undo in progress. */
function releaseCancelledStatement(ready: readonly Ready[], jobs: ReadonlyMap<number, ReadJob>): Statement {
  const cancelled = ready.flatMap(({ id, dueAt }) => {
    const job = jobs.get(id);
    const point: UndoPoint | null = JSON.parse(job?.undoPoint ?? 'null');
    return job && point?.dueAt === NEVER_DUE ? { job, point: { ...point, dueAt } } : [];
  });
  return {
    mustMatch: true,
    input: inputOf(cancelled, {
      id: integer(({ job }) => job.id),
      version: integer(({ job }) => job.version),
      undo_point: text(({ point }) => JSON.stringify(point)),
    }),
    sql: sql`
      update reprise_entries as e set undo_point = input.undo_point, version = e.version + 1
      from input where ${equalsInput('e.id', 'id')} and e.version = input.version`,
  };
}
