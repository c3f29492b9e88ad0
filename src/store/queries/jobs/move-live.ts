import sql from 'sql-template-tag';
import type { Move } from '../../../core/jobs/job-state.ts';
import { deleteInput } from '../../delete-input.ts';
import type { Dialect } from '../../driver.ts';
import { equalsInput } from '../../lookups.ts';
import { inputOf, integer, type Statement, text } from '../../statement.ts';
import type { Change } from './change.ts';
import { firstLaneOf, LANE_OFFSET, laneOf } from './lanes.ts';

const asRead = {
  id: integer<Move>(({ from }) => from.id),
  old_token: integer<Move>(({ from }) => from.token),
  old_version: integer<Move>(({ from }) => from.version),
};

const asDecided = {
  lane: integer<Change>(laneOf),
  priority: integer<Change>(({ to }) => to.priority),
  due_at: integer<Change>(({ to }) => to.dueAt),
  version: integer<Change>(({ to }) => to.version),
  attempts: integer<Change>(({ to }) => to.attempts),
  losses: integer<Change>(({ to }) => to.losses),
  token: integer<Change>(({ to }) => to.token),
  actor: text<Change>(({ to }) => to.actor),
  snooze_state: text<Change>(({ to }) => to.snoozeState),
};

function staysLive(move: Move): move is Change {
  return move.to !== null && move.to.dueAt !== null;
}

/**
 * Deletes or updates the jobs' live rows. It is a `Conflict` if a row has changed since it was read. The token is
 * compared with `is not distinct from`, which cannot use an index. Otherwise the planner might find each job through
 * the token's index, and read all the jobs of the claim each time.
 */
export function liveUpdateStatements(dialect: Dialect, moves: readonly Move[]): Statement[] {
  const { id, old_token, old_version } = asRead;
  const live = moves.filter(({ from }) => from.dueAt !== null);
  const leaving = live.filter((move) => !staysLive(move));
  return [
    {
      ...deleteInput(dialect, 'reprise_live', inputOf(leaving, { id, token: old_token, version: old_version }), 1),
      mustMatch: true,
    },
    {
      mustMatch: true,
      input: inputOf(live.filter(staysLive), { ...asRead, ...asDecided }),
      sql: sql`
        update reprise_live as l set
          lane = input.lane + ${LANE_OFFSET}, priority = input.priority, due_at = input.due_at, version = input.version,
          attempts = input.attempts, losses = input.losses, token = input.token, actor = input.actor,
          snooze_state = input.snooze_state, blame = case when input.losses > l.losses then l.blame end
        from input where ${equalsInput('l.id', 'id')} and l.token is not distinct from input.old_token and l.version = input.old_version`,
    },
  ];
}

/** Inserts a live row for each job that had none and is now scheduled to run again. */
export function liveInsertStatement(changes: readonly Change[]): Statement {
  const entering = changes.filter((change) => change.from.dueAt === null && staysLive(change));
  return {
    input: inputOf(entering, {
      id: asRead.id,
      ...asDecided,
      lane: integer((change) => firstLaneOf(laneOf(change), change.to)),
    }),
    sql: sql`
      insert into reprise_live
        (id, queue, group_name, order_key, order_position, size,
         lane, priority, due_at, version, attempts, losses, token, actor, snooze_state)
      select j.id, j.queue, j.group_name, j.order_key, j.order_position, octet_length(j.payload),
        lane, priority, due_at, version, attempts, losses, token, actor, snooze_state
      from input join reprise_jobs j on ${equalsInput('j.id', 'id')}`,
  };
}
