import sql, { raw, type Sql } from 'sql-template-tag';
import { equalsColumn } from '../../lookups.ts';
import type { Statement } from '../../statement.ts';
import type { Store } from '../../store.ts';

/** One step's figures over one queue's selected entries. A null name stands for the entries with no stored step. */
export interface StepCount {
  readonly queue: string;
  readonly name: string | null;
  readonly id: number | null;
  readonly done: number;
  /** The entries in which it is done, and in which a replay from the given step would run it again. */
  readonly runAgain: number;
}

/** Whether any job has a stored step, or has failed in a step. */
export async function hasAnySteps(store: Store): Promise<boolean> {
  const [rows] = await store.scan([
    {
      sql: sql`
        select 1 as found where exists (select 1 from reprise_steps)
          or exists (select 1 from reprise_causes where step is not null)`,
    },
  ]);
  return rows.length > 0;
}

/**
 * Counts the steps of the entries whose ids `chosen` selects, in the order in which the steps start. The condition for
 * `runAgain` is that of `runsAgain`, for the step `f` whose id is `fromId`.
 */
export function stepCounts({ dialect }: Store, chosen: Sql, fromId: number): Statement<StepCount> {
  const encloses = sql`${raw(dialect.position)}(f.inside, ',' || cast(s.position as text) || ',') > 0`;
  return {
    sql: sql`
      select e.queue, s.id, min(s.name) as name, count(s.done_at) as done,
        count(case when s.position >= f.position or ${encloses} then s.done_at end) as "runAgain"
      from (${chosen}) as chosen cross join reprise_entries e
        left join reprise_steps s on ${equalsColumn('s.job_id', 'e.id')}
        left join reprise_steps f on ${equalsColumn('f.job_id', 'e.id')} and f.id = ${fromId}
      where ${equalsColumn('e.id', 'chosen.id')} and (s.id is not null or e.step is not null)
      group by e.queue, s.id order by e.queue, min(s.position), min(s.name)`,
  };
}
