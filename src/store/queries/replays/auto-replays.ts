import sql, { type Sql } from 'sql-template-tag';
import { LIMITS } from '../../../core/limits.ts';
import { AUTO_ACTOR, type WaitingCause } from '../../../core/replays/auto-replay.ts';
import type { CauseProgress } from '../../../core/replays/replay-ledger.ts';
import { equalsColumn, inInput } from '../../lookups.ts';
import { queueInput, type Statement } from '../../statement.ts';
import type { Store } from '../../store.ts';
import type { BulkItem } from '../dlq/bulk-actions.ts';

/** Which of a queue's dead letters may be replayed automatically. */
export interface AutoReplayScope {
  readonly queue: string;
  readonly tries: number;
  /** An entry that first failed before this time is past its `ttl`. */
  readonly failedSince: number;
}

/** The conditions that the row of the entry `e` can answer alone. */
function mayQualify({ failedSince }: AutoReplayScope): Sql {
  return sql`e.reason = 'exhausted' and e.acted_version is null and e.first_failed_at >= ${failedSince}`;
}

/**
 * The entry's history counts its automatic replays. An attempt that an operator asked for uses up all of them, because
 * an older database has no `acted_version`. Cancelling a replay counts as acting on its entries, and so does importing.
 */
function qualifies(scope: AutoReplayScope): Sql {
  const { queue, tries } = scope;
  return sql`e.status = 'pending' and e.queue = ${queue} and ${mayQualify(scope)}
    and (select coalesce(sum(case when a.actor = ${AUTO_ACTOR} then 1 else 1000 end), 0)
      from reprise_attempts a where ${equalsColumn('a.job_id', 'e.id')} and a.actor is not null) < ${tries}
    and (select 1 from reprise_replays r where ${equalsColumn('r.id', 'e.replay_id')}
      and (r.control = 'cancelled' or r.actor <> ${AUTO_ACTOR})) is null
    and (select 1 from reprise_jobs j where ${equalsColumn('j.id', 'e.id')}
      and (j.extras like '%"schedule":%' or j.extras like '%"origin":%')) is null`;
}

interface WaitingRow extends Omit<WaitingCause, 'oldestAt' | 'lastTry'> {
  readonly oldestAt: number | null;
  readonly replayId: number | null;
  readonly startedAt: number;
  readonly endedAt: number | null;
  readonly ledger: string;
  readonly haltsBefore: number;
}

/** The queue's causes that have an entry to replay. It reads all the queue's dead letters once. */
export async function readWaitingCauses(store: Store, scope: AutoReplayScope): Promise<WaitingCause[]> {
  const statement: Statement<WaitingRow> = {
    sql: sql`
      select g.cause_id as "causeId", g.newest as "newestDeadLetterAt", g.latest_first as "latestFirstFailureAt", (
          select e.last_failed_at from reprise_entries e
          where e.last_failed_at >= g.oldest and e.last_failed_at <= g.newest and e.cause_id = g.cause_id and ${qualifies(scope)}
          order by e.last_failed_at limit 1
        ) as "oldestAt",
        p.id as "replayId", p.created_at as "startedAt", p.ended_at as "endedAt", p.ledger, c.auto_replay_halts as "haltsBefore"
      from (
        select e.cause_id, max(e.last_failed_at) as newest,
          max(case when ${mayQualify(scope)} then e.first_failed_at end) as latest_first,
          min(case when ${mayQualify(scope)} then e.last_failed_at end) as oldest
        from reprise_entries e where e.status = 'pending' and e.queue = ${scope.queue} group by e.cause_id
      ) g join reprise_causes c on ${equalsColumn('c.id', 'g.cause_id')}
        left join reprise_replays p on ${equalsColumn('p.id', 'c.auto_replay_id')}
      where g.oldest is not null`,
  };
  const [rows] = await store.scan([statement]);
  return rows.flatMap(({ oldestAt, replayId, ledger, startedAt, endedAt, haltsBefore, ...cause }) => {
    if (oldestAt === null) return [];
    const lastTry = replayId === null ? null : { replayId, halted: hasHalted(ledger), startedAt, endedAt, haltsBefore };
    return [{ ...cause, oldestAt, lastTry }];
  });
}

function hasHalted(ledger: string): boolean {
  return (JSON.parse(ledger) as CauseProgress[]).some(({ verdict }) => verdict === 'halted');
}

/** The oldest of a cause's entries that may be replayed, as many as one replay takes. */
export function entriesToReplay(scope: AutoReplayScope, cause: WaitingCause): Statement<BulkItem> {
  return {
    sql: sql`
      select e.id, e.version from reprise_entries e
      where e.last_failed_at >= ${cause.oldestAt} and e.last_failed_at <= ${cause.newestDeadLetterAt}
        and e.cause_id = ${cause.causeId} and ${qualifies(scope)}
      order by e.last_failed_at, e.id limit ${LIMITS.matching}`,
  };
}

/** Records a cause's new try. It is a `Conflict` if another process has started one since the cause was read. */
export function startTryStatement({ causeId, lastTry }: WaitingCause, replayId: number, halts: number): Statement {
  return {
    mustMatch: true,
    sql: sql`
      update reprise_causes set auto_replay_id = ${replayId}, auto_replay_halts = ${halts}
      where id = ${causeId} and coalesce(auto_replay_id, 0) = ${lastTry?.replayId ?? 0}`,
  };
}

/** For each queue, the time before which none of its causes is due. */
export async function readCheckTimes(store: Store, queues: readonly string[]): Promise<Map<string, number>> {
  const rows = await store.rows<{ name: string; at: number | null }>({
    input: queueInput(queues),
    sql: sql`select name, auto_replay_at as at from reprise_queues where ${inInput('name', 'queue')}`,
  });
  return new Map(rows.map(({ name, at }) => [name, at ?? 0]));
}

export async function writeCheckTime(store: Store, queue: string, at: number): Promise<void> {
  await store.write([{ sql: sql`update reprise_queues set auto_replay_at = ${at} where name = ${queue}` }]);
}
