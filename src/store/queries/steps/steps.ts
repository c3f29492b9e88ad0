import sql, { raw } from 'sql-template-tag';
import type { StoredStep } from '../../../core/steps/stored-step.ts';
import type { Dialect } from '../../driver.ts';
import { equalsInput, inInput } from '../../lookups.ts';
import { type Column, idInput, inputOf, insertInput, integer, type Statement, text } from '../../statement.ts';

/** A step with the job that it belongs to. */
export interface StepOfJob {
  readonly jobId: number;
  readonly step: StoredStep;
}

export interface StepRow extends Omit<StoredStep, 'inside'> {
  readonly jobId: number;
  readonly inside: string | null;
}

const COLUMNS = {
  job_id: integer<StepOfJob>(({ jobId }) => jobId),
  id: integer<StepOfJob>(({ step }) => step.id),
  name: text<StepOfJob>(({ step }) => step.name),
  status: text<StepOfJob>(({ step }) => step.status),
  position: integer<StepOfJob>(({ step }) => step.position),
  inside: text<StepOfJob>(({ step }) => (step.inside.length === 0 ? null : `,${step.inside.join(',')},`)),
  generation: integer<StepOfJob>(({ step }) => step.generation),
  attempt: integer<StepOfJob>(({ step }) => step.attempt),
  done_at: integer<StepOfJob>(({ step }) => step.doneAt),
  replay_id: integer<StepOfJob>(({ step }) => step.replayId),
  result: text<StepOfJob>(({ step }) => step.result),
};

const NAMES = raw(Object.keys(COLUMNS).join(', '));

function onConflict(newValueOf: (column: string) => string): string {
  const changeable = Object.keys(COLUMNS).slice(2);
  return `on conflict (job_id, id) do update set ${changeable.map((name) => `${name} = ${newValueOf(name)}`).join(', ')}`;
}

const REPLACE = onConflict((column) => `excluded.${column}`);

/**
 * A worker undoes a step that is done only for a bulk replay that runs it again. So a write that was given up for lost,
 * and that arrives late, cannot undo it.
 */
const MAY_REPLACE = 's.done_at is null or coalesce(s.replay_id, 0) <> coalesce(excluded.replay_id, 0)';
const REPLACE_UNLESS_DONE = raw(
  onConflict((column) => `case when ${MAY_REPLACE} then excluded.${column} else s.${column} end`),
);

/** Reads the steps of the jobs whose `id` is in the input. With `results` false, every result is read as null. */
export function stepRows(input: readonly Column[], { results = true } = {}): Statement<StepRow> {
  return {
    input,
    sql: sql`
      select job_id as "jobId", id, name, status, position, inside, generation, attempt, done_at as "doneAt",
        replay_id as "replayId", ${raw(results ? 'result' : 'null as result')}
      from reprise_steps where ${inInput('job_id', 'id')}`,
  };
}

/** Each job's steps, in the order in which they first started. A job that has none is left out. */
export function toStepsByJob(rows: readonly StepRow[]): Map<number, StoredStep[]> {
  const byJob = new Map<number, StoredStep[]>();
  for (const { jobId, inside, ...plain } of rows.toSorted((a, b) => a.position - b.position)) {
    const steps = byJob.get(jobId) ?? [];
    byJob.set(jobId, steps);
    steps.push({ ...plain, inside: inside?.slice(1, -1).split(',').map(Number) ?? [] });
  }
  return byJob;
}

/**
 * Stores the steps of running jobs, and gives a row for each step that it stored. It stores a step only while the job
 * still has the lease `token`. A job's live row is locked until the commit, so a worker that takes the job over sees
 * every step that was stored. A job whose row another transaction has locked is skipped, because waiting could deadlock.
 */
export function storeStepsStatement(
  { shareLock }: Dialect,
  steps: readonly (StepOfJob & { readonly token: number })[],
): Statement<{ jobId: number }> {
  return {
    name: 'storeSteps',
    reusable: true,
    input: inputOf(steps, { ...COLUMNS, token: integer(({ token }) => token) }),
    sql: sql`
      insert into reprise_steps as s (${NAMES}) select ${NAMES} from input
      where exists (
        select 1 from reprise_live l
        where ${equalsInput('l.id', 'job_id')} and l.token is not distinct from input.token ${raw(shareLock)}
      )
      ${REPLACE_UNLESS_DONE}
      returning job_id as "jobId"`,
  };
}

/** Stores steps of jobs that are not running. It belongs in the transaction that imports or replays those jobs. */
export function replaceStepsStatement(steps: readonly StepOfJob[]): Statement {
  return insertInput('reprise_steps', inputOf(steps, COLUMNS), REPLACE);
}

/** Deletes the steps of the jobs whose `id` is in the input. */
export function deleteStepsStatement(input: readonly Column[]): Statement {
  return { input, sql: sql`delete from reprise_steps where ${inInput('job_id', 'id')}` };
}

/** Reads those of the bulk replays that run steps again. `rerun` is a `Rerun` as JSON. */
export function rerunRows(replayIds: readonly number[]): Statement<{ id: number; rerun: string }> {
  return {
    input: idInput(replayIds),
    sql: sql`select id, rerun from reprise_replays where ${inInput('id', 'id')} and rerun is not null`,
  };
}
