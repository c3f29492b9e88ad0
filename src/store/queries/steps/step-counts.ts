import sql, { raw } from 'sql-template-tag';
import { equalsColumn, inInput } from '../../lookups.ts';
import { idInput, type Statement } from '../../statement.ts';
import type { Store } from '../../store.ts';

/** One step's figures over one queue's selected entries. A null name stands for the entries with no stored step. */
export interface StepCount {
  readonly queue: string;
  readonly name: string | null;
  readonly id: number | null;
  readonly position: number;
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
 * Counts the steps of these entries, in the order in which the steps start. The condition for `runAgain` is that of
 * `stepsToRerun`, for the step `f` whose id is `fromId`.
 */
export async function readStepCounts(store: Store, ids: readonly number[], fromId: number): Promise<StepCount[]> {
  const encloses = sql`
    f.id is not null and exists (
      select 1 from reprise_steps later
      where ${equalsColumn('later.job_id', 'e.id')} and later.position >= f.position
        and ${raw(store.dialect.position)}(later.inside, ',' || cast(s.position as text) || ',') > 0
    )`;
  const counting: Statement<StepCount> = {
    input: idInput(ids),
    sql: sql`
      select e.queue, s.id, min(s.name) as name, coalesce(min(s.position), 0) as position, count(s.done_at) as done,
        count(case when s.position >= f.position or ${encloses} then s.done_at end) as "runAgain"
      from reprise_entries e
        left join reprise_steps s on ${equalsColumn('s.job_id', 'e.id')}
        left join reprise_steps f on ${equalsColumn('f.job_id', 'e.id')} and f.id = ${fromId}
      where ${inInput('e.id', 'id')} and (s.id is not null or e.step is not null)
      group by e.queue, s.id`,
  };
  const [rows] = await store.lookUp([counting]);
  // A driver may run the statement on parts of the input, and each part gives its own rows.
  const totals = new Map<string, StepCount>();
  for (const row of rows.sort((a, b) => a.position - b.position)) {
    const key = `${row.id} ${row.queue}`;
    const total = totals.get(key);
    totals.set(key, total ? { ...total, done: total.done + row.done, runAgain: total.runAgain + row.runAgain } : row);
  }
  return [...totals.values()];
}
