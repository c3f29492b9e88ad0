import sql, { raw, type Sql } from 'sql-template-tag';
import { type Counted, idInput, nameInput, type Statement, totalOf } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { GROUP_LANE, GROUP_LANES, IN_GROUP_LANES, PARKED_LANE } from '../jobs/lanes.ts';
import { runningRows } from './candidates.ts';
import { GROUP_NAME, inGroupLane } from './group-lanes.ts';

export const LIST_LENGTH = 20;

/** No count reads more rows than this. */
export const COUNT_LIMIT = 100_000;

/** The largest groups are looked for among this many jobs at each end of a group lane. */
const END_SAMPLE = 5000;

/** They are also looked for among this many jobs that are spread over all ids, which finds a flood in the middle. */
const SPREAD_SAMPLE = 1000;

interface Named {
  name: string;
}

/** The first names of the groups that are held and of those that are failing, and how many there are of each. */
export async function readTroubledGroups(
  store: Store,
  queue: string,
  hasBreaker: boolean,
): Promise<{ held: string[]; failing: string[]; heldCount: number; failingCount: number }> {
  const ofQueue = sql`reprise_groups where queue = ${queue}`;
  const withBreaker = sql`${ofQueue} and ${raw(String(hasBreaker))}`;
  const listAndCount = (source: Sql, order: string): [Statement<Named>, Statement<Counted>] => [
    { sql: sql`select name from ${source} order by ${raw(order)} limit ${LIST_LENGTH}` },
    { sql: sql`select ${countUpToLimit(source)} as total` },
  ];
  const [paused, pausedCount, open, openCount, failing, failingCount] = await store.lookUp([
    ...listAndCount(sql`${ofQueue} and paused = 1`, 'name'),
    ...listAndCount(sql`${withBreaker} and opened_at is not null and paused = 0`, 'opened_at'),
    ...listAndCount(sql`${withBreaker} and failures > 0`, 'failures desc'),
  ]);
  return {
    held: [...paused, ...open].slice(0, LIST_LENGTH).map(({ name }) => name),
    failing: failing.map(({ name }) => name),
    heldCount: Math.min(totalOf(pausedCount) + totalOf(openCount), COUNT_LIMIT),
    failingCount: totalOf(failingCount),
  };
}

/** The names of the groups that probably have the most due jobs. They are exact if at most 5,000 jobs are due. */
export async function sampleLargestGroups(store: Store, queue: string): Promise<string[]> {
  const end = (lane: number, order: string): Sql => sql`
    select * from (
      select ${GROUP_NAME} as name from reprise_live where token = 0 and queue = ${queue} and lane = ${raw(String(lane))}
      order by ${raw(order)} limit ${END_SAMPLE}
    ) as sample`;
  const ends = (order: string): Statement<Named> => ({
    sql: sql`
      select name from (${end(GROUP_LANE, order)} union all ${end(PARKED_LANE, order)}) as jobs
      group by name order by count(*) desc, name limit ${LIST_LENGTH}`,
  });
  const bounds: Statement<{ low: number | null; high: number | null }> = {
    sql: sql`select (select min(id) from reprise_live) as low, (select max(id) from reprise_live) as high`,
  };
  const [oldest, newest, [ids]] = await store.lookUp([ends('due_at, id'), ends('due_at desc, id desc'), bounds]);
  const [low, high] = [ids?.low ?? 0, ids?.high ?? 0];
  const spread = Array.from({ length: SPREAD_SAMPLE }, (_, index) =>
    Math.floor(low + ((high - low) * index) / SPREAD_SAMPLE),
  );
  const probes: Statement<{ name: string | null }> = {
    input: idInput(oldest.length === 0 ? [] : spread),
    sql: sql`
      select (
        select case when queue = ${queue} and ${IN_GROUP_LANES} then ${GROUP_NAME} end from reprise_live l
        where l.id >= input.id order by l.id limit 1
      ) as name from input`,
  };
  const hits = new Map<string, number>();
  for (const { name } of (await store.lookUp([probes]))[0])
    if (name !== null) hits.set(name, (hits.get(name) ?? 0) + 1);
  const mostHit = [...hits].sort((a, b) => b[1] - a[1]).slice(0, LIST_LENGTH);
  return [...new Set([...[...oldest, ...newest].map(({ name }) => name), ...mostHit.map(([name]) => name)])];
}

/** Counts each group's due jobs, up to the limit, and its running jobs. */
export async function countGroupJobs(
  store: Store,
  queue: string,
  names: readonly string[],
): Promise<Map<string, { due: number; running: number }>> {
  const [inLane, parked] = GROUP_LANES.map((lane) =>
    countUpToLimit(sql`${inGroupLane(queue, lane)} and ${GROUP_NAME} = input.name`),
  );
  const due: Statement<Named & { due: number }> = {
    input: nameInput(names),
    sql: sql`select name, ${inLane} + ${parked} as due from input`,
  };
  const [dues, leased] = await store.lookUp([due, runningRows(queue)]);
  const running = new Map(leased.map(({ name, count }) => [name, count]));
  return new Map(dues.map(({ name, due }) => [name, { due, running: running.get(name) ?? 0 }]));
}

export function countUpToLimit(source: Sql): Sql {
  return sql`(select count(*) from (select 1 from ${source} limit ${COUNT_LIMIT}) as counted)`;
}
