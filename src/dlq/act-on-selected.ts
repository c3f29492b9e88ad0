import { includesJob, type Scope } from '../core/access/scope.ts';
import { isRefusal, type Refusal, versionMismatch } from '../core/dlq/decide-action.ts';
import type { Entry } from '../core/dlq/entry-view.ts';
import { parseId } from '../core/id.ts';
import { type JobState, type Move, NO_LEASE } from '../core/jobs/job-state.ts';
import type { JobSummary } from '../core/jobs/job-view.ts';
import { isEntryStatus, shownStatus } from '../core/jobs/status.ts';
import { RepriseError } from '../core/reprise-error.ts';
import { describeRerun, type Rerun } from '../core/steps/rerun.ts';
import { checkEdit } from '../engine/dlq/check-edit.ts';
import { decideActions } from '../engine/dlq/decide-actions.ts';
import type { Engine } from '../engine/engine.ts';
import { auditStatement } from '../store/queries/access/audit.ts';
import { readEditablePayloads } from '../store/queries/dlq/editable-payloads.ts';
import { entryRow, toEntry } from '../store/queries/dlq/entry-views.ts';
import { editStatements } from '../store/queries/dlq/revisions.ts';
import { moveStatements } from '../store/queries/jobs/apply-moves.ts';
import { type ReadJob, readJobStates } from '../store/queries/jobs/job-states.ts';
import { jobRow, toJobSummary } from '../store/queries/jobs/job-views.ts';
import { replaceStepsStatement, type StepOfJob } from '../store/queries/steps/steps.ts';
import { retryOnConflict } from '../store/retry-on-conflict.ts';
import type { Statement } from '../store/statement.ts';
import type { SelectedResult, Target, Verb } from './action-schemas.ts';
import { planReruns } from './rerun-steps.ts';

type Outcome = SelectedResult['results'][number];

/** What a replay changes before it sends a job. */
export interface ReplayChanges {
  /** The new payload. */
  readonly edit?: string;
  readonly rerun?: Rerun;
}

/** Acts on jobs by id. Each gets its own result, and those that are allowed move in one transaction. */
export function actOnSelected(
  engine: Engine,
  actor: string,
  verb: Verb,
  targets: readonly Target[],
  rerun?: Rerun,
  scope?: Scope,
): Promise<SelectedResult> {
  return retryOnConflict(async () => {
    const { results, moves, statements } = await plan(engine, actor, verb, targets, rerun, scope);
    await engine.runtime.store.write(statements);
    engine.moved(moves);
    return { results };
  });
}

/**
 * Acts on one job, and gives it as the action left it; for a removal, as it was. Throws if it is refused.
 * A replay with an `edit` gives the job that payload first.
 */
export function actOnOne(
  engine: Engine,
  actor: string,
  verb: Verb,
  target: Exclude<Target, string>,
  { edit, rerun }: ReplayChanges = {},
): Promise<Entry | JobSummary> {
  return retryOnConflict(async () => {
    const { store } = engine.runtime;
    const { id } = target;
    const { results, moves, statements } = await plan(
      engine,
      actor,
      edit === undefined ? verb : 'editAndReplay',
      [target],
      rerun,
    );
    const number = parseId('job', id) ?? 0;
    if (edit !== undefined && moves[0]) statements.push(...(await checkedEdit(engine, moves[0].from, edit, actor)));
    const [[job], [before], ...rest] = await store.write([
      jobRow(number),
      entryRow(number),
      ...statements,
      jobRow(number),
      entryRow(number),
    ]);
    engine.moved(moves);
    const { error, status } = results[0] as Outcome;
    if (error || !job) {
      const code = (error?.code ?? 'not_found') as Refusal['code'];
      throw new RepriseError(code, error?.message ?? notFound(id), { details: status ? { status } : {} });
    }
    const [jobAfter, after] = rest.slice(-2).map(([row]) => row) as [typeof job | undefined, typeof before];
    const entry = jobAfter ? after : before;
    return entry ? toEntry(entry) : toJobSummary(jobAfter ?? job);
  });
}

/** Validates an edited payload, and returns the statements that store it. */
async function checkedEdit({ runtime }: Engine, job: JobState, payload: string, actor: string): Promise<Statement[]> {
  const { entries } = await readEditablePayloads(runtime.store, [job.id]);
  const edits = await Promise.all(entries.map((entry) => checkEdit(runtime, entry, payload, 'payload')));
  return editStatements(runtime.store, edits, actor);
}

function notFound(id: string): string {
  return `There is no job "${id}".`;
}

async function plan(
  engine: Engine,
  actor: string,
  verb: Verb | 'editAndReplay',
  given: readonly Target[],
  rerun: Rerun | undefined,
  scope: Scope = {},
): Promise<{ results: Outcome[]; moves: Move[]; statements: Statement[] }> {
  const { store } = engine.runtime;
  const named = given.map((target) => (typeof target === 'string' ? { id: target } : target));
  const ids = [...new Set(named.map(({ id }) => id))];
  const isOutdated = (id: string, job: ReadJob): boolean =>
    named.some((target) => target.id === id && (target.ifVersion ?? job.shownVersion) !== job.shownVersion);
  const jobs = await readAfterLeaseRecovery(
    engine,
    ids.flatMap((id) => parseId('job', id) ?? []),
  );
  for (const job of jobs.values()) if (!includesJob(scope, job)) jobs.delete(job.id);
  const decisions = await decideActions(engine.runtime, [...jobs.values()], { kind: verb }, actor);
  const reruns = rerun && (await planReruns(engine.runtime, [...jobs.values()], rerun));
  const moves: Move[] = [];
  const resets: StepOfJob[] = [];
  const results = ids.map((id): Outcome => {
    const job = jobs.get(parseId('job', id) ?? 0);
    const decision = job && (isOutdated(id, job) ? versionMismatch(job) : decisions.get(job.id));
    if (!decision) return { id, ok: false, status: null, error: { code: 'not_found', message: notFound(id) } };
    if (isRefusal(decision))
      return { id, ok: false, status: shownStatus(job.status, job.token !== NO_LEASE), error: decision };
    const reset = reruns?.get(job.id) ?? [];
    if ('code' in reset) return { id, ok: false, status: shownStatus(job.status, false), error: reset };
    for (const step of reset) resets.push({ jobId: job.id, step });
    moves.push(decision);
    const unchanged = verb === 'discard' && job.status === 'discarded';
    const { to } = decision;
    const version = to && isEntryStatus(to.status) && { version: to.version };
    return { id, ok: true, status: to?.status ?? null, ...version, ...(unchanged && { unchanged }) };
  });
  const refusal = moves.length === 0 ? results[0]?.error?.message : undefined;
  const targets = results.filter(({ ok }) => ok || refusal).map(({ id }) => id);
  const outcome = refusal ? 'refused' : 'done';
  const audit = await auditStatement(store, {
    actor,
    action: verb === 'editAndReplay' ? 'edit_and_replay' : verb,
    outcome,
    count: moves.length,
    targets,
    // A refusal may name ids that were not found, and nobody can tell which queues those were in.
    queues: refusal && jobs.size < ids.length ? undefined : [...jobs.values()].map(({ queue }) => queue),
    message: refusal ?? (rerun && describeRerun(rerun)),
  });
  return {
    results,
    moves,
    statements: [...(await moveStatements(store, moves)), replaceStepsStatement(resets), audit],
  };
}

/**
 * Reads the jobs, after recovering any expired leases among them. An expired lease must not block an operator's action,
 * even if no worker is running to recover it.
 */
async function readAfterLeaseRecovery(engine: Engine, ids: readonly number[]): Promise<Map<number, ReadJob>> {
  const { store } = engine.runtime;
  const jobs = await readJobStates(store, ids);
  if (![...jobs.values()].some(({ token, leaseUntil }) => token !== NO_LEASE && (leaseUntil ?? 0) <= store.now()))
    return jobs;
  await engine.recoverLeases();
  return readJobStates(store, ids);
}
