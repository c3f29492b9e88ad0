import sql, { raw, type Sql } from 'sql-template-tag';
import { inInput } from '../../lookups.ts';
import { idInput, inputOf, insertInput, integer, type Statement, text } from '../../statement.ts';
import type { Store } from '../../store.ts';
import type { NewJob } from '../jobs/addition.ts';
import { IS_BLOCKED } from '../jobs/lanes.ts';
import { admitHeadsStatement, lockStatements } from './admit-heads.ts';
import { type OrderKey, OrderKeys } from './order-keys.ts';

// An add may be inside a caller's transaction, so it takes no lock and cannot choose a head. It stores its jobs behind,
// and lists their keys as arrivals. Any process then gives those keys a head.

const KEYS_IN_ROW = 500;

/** About this many of the oldest keys are admitted in one write, and some of the newest, which may be behind a flood. */
const KEYS_AT_ONCE = 2000;
const NEWEST_KEYS_AT_ONCE = 200;

/** Whether any arrival waits to be admitted. */
export const HAS_ARRIVALS: Sql = raw('(select 1 from reprise_order_arrivals order by id limit 1)');

/** Lists the order keys of new jobs, which have consecutive ids. */
export function arrivalsStatement(jobs: readonly NewJob[]): Statement {
  const keys = new OrderKeys();
  for (const { addition, placement } of jobs) keys.add(addition.queue, placement);
  const rows: { id: number; queue: string; keys: OrderKey[] }[] = [];
  for (const [queue, own] of keys.byQueue) {
    // There are no more rows than jobs, so the jobs' ids are free to use.
    for (let start = 0; start < own.length; start += KEYS_IN_ROW)
      rows.push({ id: (jobs[rows.length] as NewJob).id, queue, keys: own.slice(start, start + KEYS_IN_ROW) });
  }
  return insertInput(
    'reprise_order_arrivals',
    inputOf(rows, {
      id: integer((row) => row.id),
      queue: text((row) => row.queue),
      count: integer((row) => row.keys.length),
      keys: text((row) => JSON.stringify(row.keys)),
    }),
  );
}

/** The queues in which heads were chosen, and whether more keys may be waiting for that. */
export interface Admitted {
  readonly queues: readonly string[];
  readonly hasMore: boolean;
}

/** Admits some arrivals. It does no harm if several processes admit the same ones. */
export async function admitArrivals(store: Store): Promise<Admitted> {
  const firstBy = (order: Sql, most: number): Sql => sql`
    select id from (
      select id, sum(count) over (order by ${order}) - count as before
      from (select id, count from reprise_order_arrivals order by ${order} limit ${most}) as listed
    ) as counted where before < ${most}`;
  const ids = sql`${firstBy(raw('id'), KEYS_AT_ONCE)} union ${firstBy(raw('id desc'), NEWEST_KEYS_AT_ONCE)}`;
  const rows = await store.rows<{ id: number; queue: string; keys: string }>({
    sql: sql`select id, queue, keys from reprise_order_arrivals where ${store.dialect.among('id', ids)}`,
  });
  const keys = new OrderKeys();
  let count = 0;
  for (const row of rows) {
    for (const [group, orderKey] of JSON.parse(row.keys) as OrderKey[]) {
      keys.add(row.queue, { group, orderKey });
      count++;
    }
  }
  const input = idInput(rows.map(({ id }) => id));
  const forget = { input, sql: sql`delete from reprise_order_arrivals where ${inInput('id', 'id')}` };
  return { queues: await admit(store, keys, [forget]), hasMore: count >= KEYS_AT_ONCE };
}

/** Unblocks some of the jobs that were blocked before their queue was changed to skip dead letters. */
export async function admitNoLongerBlocked(store: Store): Promise<Admitted> {
  const rows = await store.rows<{ queue: string; group: string | null; orderKey: string }>({
    sql: sql`
      select l.queue, l.group_name as "group", l.order_key as "orderKey" from reprise_queues q cross join reprise_live l
      where q.skips_dead_letters = 1 and l.queue = q.name and l.token = 0 and ${IS_BLOCKED}
        and not exists (select 1 from reprise_entries e where e.id = l.id and e.status = 'retrying' and e.replay_id is not null)
      limit ${KEYS_AT_ONCE}`,
  });
  const keys = new OrderKeys();
  for (const row of rows) keys.add(row.queue, row);
  return { queues: await admit(store, keys, []), hasMore: rows.length === KEYS_AT_ONCE };
}

async function admit(store: Store, keys: OrderKeys, alongside: readonly Statement[]): Promise<string[]> {
  const { dialect } = store;
  const { byQueue } = keys;
  const queues = byQueue.map(([queue]) => queue);
  await store.write([
    ...lockStatements(dialect, queues),
    ...byQueue.map(([queue, own]) => admitHeadsStatement(dialect, queue, own)),
    ...alongside,
  ]);
  return queues;
}
