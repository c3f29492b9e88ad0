import sql, { raw } from 'sql-template-tag';
import { PRIORITY } from '../../core/job-state.ts';
import { queueInput, type Statement } from '../statement.ts';
import type { Store } from '../store.ts';

/** A bulk replay that may have entries left to let go. */
export interface SendingReplay {
  readonly id: number;
  readonly version: number;
  readonly actor: string;
  /** Entries a second. */
  readonly rate: number;
  /** When it may let the next entries go. */
  readonly nextAt: number;
  /** 1 while it holds any entry. */
  readonly holding: number;
}

export function createReplayStatement(store: Store, id: number, actor: string, rate: number): Statement {
  const now = store.now();
  return {
    sql: sql`insert into reprise_replays (id, actor, rate, created_at, next_at) values (${id}, ${actor}, ${rate}, ${now}, ${now})`,
  };
}

export async function replayExists(store: Store, id: number): Promise<boolean> {
  return (await store.rows({ sql: sql`select id from reprise_replays where id = ${id}` })).length > 0;
}

/** Goes with each transaction that hands entries to a replay. */
export function startSendingStatement(id: number): Statement {
  return { sql: sql`update reprise_replays set sending = 1, version = version + 1 where id = ${id}` };
}

export function readSendingReplays(store: Store): Promise<SendingReplay[]> {
  return store.rows({
    sql: sql`
      select id, version, actor, rate, next_at as "nextAt",
        case when exists (select 1 from reprise_entries where held = 1 and replay_id = r.id) then 1 else 0 end as holding
      from reprise_replays r where sending = 1 order by next_at`,
  });
}

/** Sets when a replay next sends, or with null that it has no more. It is a `Conflict` if the replay has changed. */
export function paceStatement({ id, version, nextAt: current }: SendingReplay, nextAt: number | null): Statement {
  return {
    mustMatch: true,
    sql: sql`
      update reprise_replays set version = version + 1, sending = ${nextAt === null ? 0 : 1}, next_at = ${nextAt ?? current}
      where id = ${id} and version = ${version}`,
  };
}

/**
 * The ids of the replay's oldest held entries in one of the queues. A queue that is paused, or has not yet taken up
 * the entries it was last given, gets none: they would pile up and then go out in a burst.
 */
export async function readNextToSend(
  store: Store,
  replayId: number,
  queues: readonly string[],
  limit: number,
): Promise<number[]> {
  const held = sql`reprise_entries e where e.held = 1 and e.replay_id = ${replayId}`;
  const ready = await store.rows<{ queue: string; oldest: number | null }>({
    input: queueInput(queues),
    sql: sql`
      select queue, (select min(last_failed_at) from ${held} and e.queue = input.queue) as oldest from input
      where not exists (select 1 from reprise_queues where name = input.queue and paused = 1)
        and not exists (
          select 1 from reprise_live l where l.token = 0 and l.queue = input.queue
            and l.lane = ${raw(String(PRIORITY.bulkReplay))} and l.due_at <= ${store.now()})`,
  });
  const [first] = ready.filter(({ oldest }) => oldest !== null).sort((a, b) => (a.oldest ?? 0) - (b.oldest ?? 0));
  if (!first) return [];
  const entries = await store.rows<{ id: number }>({
    sql: sql`select id from ${held} and e.queue = ${first.queue} order by last_failed_at, id limit ${limit}`,
  });
  return entries.map(({ id }) => id);
}
