import sql from 'sql-template-tag';
import { equalsColumn, equalsInput, inInput } from '../../lookups.ts';
import { unlessConflict } from '../../retry-on-conflict.ts';
import { idInput, inputOf, integer } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { moveStatements } from './apply-moves.ts';
import { readJobStates } from './job-states.ts';
import { IS_REPLACEABLE } from './predecessors.ts';

// Choosing an order key's head and giving groups their turns both wait for a locked job. So on such a queue, a replace
// in a caller's PostgreSQL transaction leaves the waiting job alone, and adds a successor that supersedes it. The
// waiting job is removed here, after that transaction has committed.

const SUPERSEDED_AT_ONCE = 1000;

interface Superseding {
  readonly id: number;
  readonly predecessorId: number;
  /** The predecessor's version, if no worker has claimed it. */
  readonly version: number | null;
  /** If the predecessor is itself a successor, the job that it waits for. */
  readonly earlierId: number | null;
}

/**
 * Removes some superseded jobs. A successor then waits for whatever the removed job waited for. If a worker claimed the
 * job first, its successor becomes an ordinary one. Returns whether it found any.
 */
export async function removeSuperseded(store: Store, queue: string): Promise<boolean> {
  // In a chain of successors, the earliest is taken first.
  const found = await store.rows<Superseding>({
    sql: sql`
      select s.job_id as id, s.predecessor_id as "predecessorId", earlier.predecessor_id as "earlierId",
        case when ${IS_REPLACEABLE} then l.version end as version
      from reprise_successors s left join reprise_successors earlier on ${equalsColumn('earlier.job_id', 's.predecessor_id')}
        left join reprise_live l on ${equalsColumn('l.id', 's.predecessor_id')}
        left join reprise_entries e on ${equalsColumn('e.id', 's.predecessor_id')}
      where s.queue = ${queue} and s.supersedes = 1 and coalesce(earlier.supersedes, 0) = 0 limit ${SUPERSEDED_AT_ONCE}`,
  });
  if (found.length === 0) return false;
  const jobs = await readJobStates(
    store,
    found.map(({ predecessorId }) => predecessorId),
  );
  const isRemoved = ({ predecessorId, version }: Superseding): boolean =>
    jobs.get(predecessorId)?.version === version && jobs.get(predecessorId)?.token === 0;
  const moves = found.filter(isRemoved).flatMap(({ predecessorId }) => {
    const from = jobs.get(predecessorId);
    return from ? { from, to: null } : [];
  });
  const input = inputOf(found, {
    id: integer(({ id }) => id),
    predecessor_id: integer((row) => (isRemoved(row) ? row.earlierId : null) ?? row.predecessorId),
  });
  await unlessConflict(
    store.write([
      ...(await moveStatements(store, moves)),
      {
        input,
        mustMatch: true,
        sql: sql`
          update reprise_successors as s set supersedes = 0, predecessor_id = input.predecessor_id
          from input where ${equalsInput('s.job_id', 'id')} and s.supersedes > 0`,
      },
      {
        input: idInput(moves.map(({ from }) => from.id)),
        sql: sql`delete from reprise_successors where ${inInput('job_id', 'id')}`,
      },
    ]),
  );
  return true;
}
