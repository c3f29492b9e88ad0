import sql, { raw } from 'sql-template-tag';
import { equalsInput } from '../../lookups.ts';
import { queueInput, type Statement } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { SETTLING_LANE } from '../jobs/lanes.ts';
import type { StoredQueue } from '../queues/queues.ts';

/** What is stored about a queue's bridge. The last three fields are null while it works. */
export interface BridgeState {
  readonly queue: string;
  readonly cursor: string | null;
  readonly error: string | null;
  readonly errorAt: number | null;
  readonly downSince: number | null;
}

function stateRows(queues: readonly string[]): Statement<BridgeState> {
  return {
    input: queueInput(queues),
    sql: sql`
      select b.queue, source_cursor as "cursor", error, error_at as "errorAt", down_since as "downSince"
      from input join reprise_bridges b on ${equalsInput('b.queue', 'queue')}`,
  };
}

export async function readBridgeStates(store: Store, queues: readonly string[]): Promise<Map<string, BridgeState>> {
  if (queues.length === 0) return new Map();
  return new Map((await store.rows(stateRows(queues))).map((state) => [state.queue, state]));
}

/** The states of those queues that have a bridge now. A state may remain from a bridge that a queue once had. */
export function readBridgeStatesOf(store: Store, queues: readonly StoredQueue[]): Promise<Map<string, BridgeState>> {
  return readBridgeStates(
    store,
    queues.filter(({ definition }) => definition.source).map(({ name }) => name),
  );
}

/** Creates the bridge's row if it is missing, and gives its cursor. It always writes, so it fails if the database cannot. */
export async function registerBridge(store: Store, queue: string): Promise<string | null> {
  const register = sql`
    insert into reprise_bridges (queue) values (${queue}) on conflict (queue) do update set queue = excluded.queue`;
  const [, [state]] = await store.write([{ sql: register }, stateRows([queue])]);
  return state?.cursor ?? null;
}

export function saveCursorStatement(queue: string, cursor: string): Statement {
  return {
    sql: sql`
      insert into reprise_bridges (queue, source_cursor) values (${queue}, ${cursor})
      on conflict (queue) do update set source_cursor = excluded.source_cursor`,
  };
}

/** Sets or clears the error. It is a `Conflict` if the bridge has gone down or come up since `state` was read. */
export function setErrorStatement({ queue, downSince }: BridgeState, error: string | null, now: number): Statement {
  const [errorAt, since] = error === null ? [null, null] : [now, downSince ?? now];
  return {
    mustMatch: true,
    sql: sql`
      update reprise_bridges set error = ${error}, error_at = ${errorAt}, down_since = ${since}
      where queue = ${queue} and coalesce(down_since, 0) = ${downSince ?? 0}`,
  };
}

/** How many attempts are settling in each of the queues. */
export async function countSettling(store: Store, queues: readonly string[]): Promise<Map<string, number>> {
  if (queues.length === 0) return new Map();
  const count: Statement<{ queue: string; count: number }> = {
    input: queueInput(queues),
    sql: sql`
      select input.queue, (
        select count(*) from reprise_live where token = 0 and queue = input.queue and lane = ${raw(String(SETTLING_LANE))}
      ) as count from input`,
  };
  const [rows] = await store.scan([count]);
  return new Map(rows.map(({ queue, count }) => [queue, count]));
}

/** Deletes what is stored about the bridge of a queue that has no unfinished job. */
export function deleteBridgeStatements(queue: string): Statement[] {
  return ['reprise_bridges', 'reprise_origins', 'reprise_sends'].map((table) => ({
    sql: sql`delete from ${raw(table)} where queue = ${queue}`,
  }));
}
