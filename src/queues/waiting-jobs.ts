import { formatId, parseId } from '../core/id.ts';
import { NEVER_DUE, runAtSchema } from '../core/jobs/due-time.ts';
import { type JobChange, jobChangeSchema } from '../core/jobs/job-change.ts';
import { type JobState, NO_LEASE, nextState, PRIORITY } from '../core/jobs/job-state.ts';
import type { JobSummary } from '../core/jobs/job-view.ts';
import { shownStatus } from '../core/jobs/status.ts';
import { RepriseError } from '../core/reprise-error.ts';
import { validate } from '../core/validate.ts';
import { Acting } from '../dlq/acting.ts';
import { allowedMoves } from '../engine/dlq/decide-actions.ts';
import { noSuchJob } from '../engine/jobs/result-of.ts';
import { auditStatement } from '../store/queries/access/audit.ts';
import { moveStatements } from '../store/queries/jobs/apply-moves.ts';
import { type ReadJob, readJobStates } from '../store/queries/jobs/job-states.ts';
import { jobRow, toJobSummary } from '../store/queries/jobs/job-views.ts';
import { readKeyHolder } from '../store/queries/jobs/keys.ts';
import { rescheduleSuccessorsStatement } from '../store/queries/jobs/successors.ts';
import { retryOnConflict } from '../store/retry-on-conflict.ts';

const changeSchema = jobChangeSchema(runAtSchema);

/** Finds, cancels and changes jobs that have not started. Where a `queue` is given, the job must be in it. */
export class WaitingJobs extends Acting {
  /** The id of the job that holds the key, which is the one that adding with that key would return. */
  async idOfKey(queue: string, key: string): Promise<string | null> {
    const id = await readKeyHolder(this.store, queue, key);
    return id === null ? null : formatId('job', id);
  }

  /** Discards the job. Returns false if it was discarded already. */
  cancel(id: string, queue?: string): Promise<boolean> {
    return this.perform(() => retryOnConflict(async () => this.#cancel(await this.#read(id, queue))));
  }

  /** Discards the job that holds the key, and returns its id. Returns null if no unfinished job holds it. */
  cancelKey(queue: string, key: string): Promise<string | null> {
    return this.perform(() =>
      retryOnConflict(async () => {
        const id = await readKeyHolder(this.store, queue, key);
        const job = id === null ? undefined : (await readJobStates(this.store, [id])).get(id);
        return job && job.dueAt !== null && (await this.#cancel(job)) ? formatId('job', job.id) : null;
      }),
    );
  }

  async update(id: string, change: JobChange, queue?: string): Promise<JobSummary> {
    const { runAt, priority } = validate(changeSchema, change, 'change');
    const { store } = this;
    return this.perform(() =>
      retryOnConflict(async () => {
        const from = await this.#read(id, queue);
        if (runAt === undefined && priority === undefined)
          throw new RepriseError('invalid_input', 'There is nothing to change. Give a time to run at, or a priority.');
        requireWaiting(from, 'changed');
        const to = nextState(from, from.status);
        if (priority) to.priority = PRIORITY[priority];
        const dueAt = runAt && Math.max(store.now(), runAt.getTime());
        const isSuccessor = from.dueAt === NEVER_DUE;
        if (dueAt !== undefined && !isSuccessor) to.dueAt = dueAt;
        const message = [dueAt && `Due at ${new Date(dueAt).toISOString()}.`, priority && `Priority ${priority}.`]
          .filter(Boolean)
          .join(' ');
        const results = await store.write([
          ...(await moveStatements(store, [{ from, to }])),
          rescheduleSuccessorsStatement(dueAt !== undefined && isSuccessor ? [{ id: from.id, dueAt }] : []),
          await auditStatement(store, {
            actor: this.actor,
            action: 'update_job',
            outcome: 'done',
            count: 1,
            targets: [id],
            queues: [from.queue],
            message,
          }),
          jobRow(from.id),
        ]);
        this.engine.moved([{ from, to }]);
        return toJobSummary(results.at(-1)?.[0] as Parameters<typeof toJobSummary>[0]);
      }),
    );
  }

  async #cancel(job: ReadJob): Promise<boolean> {
    if (job.status === 'discarded') return false;
    requireWaiting(job, 'cancelled');
    const { store, actor } = this;
    const moves = await allowedMoves(this.engine.runtime, [job], { kind: 'discard' }, actor);
    const targets = [formatId('job', job.id)];
    await store.write([
      ...(await moveStatements(store, moves)),
      await auditStatement(store, {
        actor,
        action: 'discard',
        outcome: 'done',
        count: 1,
        targets,
        queues: [job.queue],
      }),
    ]);
    this.engine.moved(moves);
    return true;
  }

  async #read(publicId: string, queue: string | undefined): Promise<ReadJob> {
    const id = parseId('job', publicId) ?? 0;
    const job = (await readJobStates(this.store, [id])).get(id);
    if (job && job.queue === (queue ?? job.queue)) return job;
    throw queue === undefined
      ? new RepriseError('not_found', `There is no job "${publicId}".`)
      : noSuchJob(publicId, queue);
  }
}

function requireWaiting(job: JobState, done: string): void {
  const status = shownStatus(job.status, job.token !== NO_LEASE);
  if (status === 'queued') return;
  const message = `${formatId('job', job.id)} has the status ${status}. Only a queued job can be ${done}.`;
  throw new RepriseError('wrong_status', message, { details: { status } });
}
