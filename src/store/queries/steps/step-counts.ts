import sql from 'sql-template-tag';
import { stepsToRerun } from '../../../core/steps/rerun.ts';
import { isDone } from '../../../core/steps/step-status.ts';
import { equalsColumn, inInput } from '../../lookups.ts';
import { idInput, type Statement } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { stepRows, toStepsByJob } from './steps.ts';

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

/** Counts the steps of these entries, in the order in which they start. A replay would start at the step `fromId`. */
export async function readStepCounts(store: Store, ids: readonly number[], fromId: number): Promise<StepCount[]> {
  const counting: Statement<StepCount> = {
    input: idInput(ids),
    sql: sql`
      select e.queue, s.id, min(s.name) as name, coalesce(min(s.position), 0) as position, count(s.done_at) as done,
        count(case when s.position >= f.position then s.done_at end) as "runAgain"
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
  if (rows.some(({ id }) => id === fromId)) {
    for (const { id, queue } of await readEnclosing(store, ids, fromId)) {
      const total = totals.get(`${id} ${queue}`);
      if (total) totals.set(`${id} ${queue}`, { ...total, runAgain: total.runAgain + 1 });
    }
  }
  return [...totals.values()];
}

/** The steps that are done and started before the step `fromId`, but run again because they enclose a later one. */
async function readEnclosing(
  store: Store,
  ids: readonly number[],
  fromId: number,
): Promise<{ id: number; queue: string }[]> {
  const withNestedSteps: Statement<{ id: number; queue: string }> = {
    input: idInput(ids),
    sql: sql`
      select e.id, e.queue from reprise_entries e where ${inInput('e.id', 'id')}
        and exists (select 1 from reprise_steps s where ${equalsColumn('s.job_id', 'e.id')} and s.inside is not null)`,
  };
  const [entries] = await store.lookUp([withNestedSteps]);
  const [rows] = await store.lookUp([stepRows(idInput(entries.map(({ id }) => id)), { results: false })]);
  const byJob = toStepsByJob(rows);
  return entries.flatMap(({ id: jobId, queue }) => {
    const steps = byJob.get(jobId) ?? [];
    const from = steps.find(({ id }) => id === fromId);
    if (!from) return [];
    return stepsToRerun(steps, from)
      .filter((step) => step.position < from.position && isDone(step))
      .map(({ id }) => ({ id, queue }));
  });
}
