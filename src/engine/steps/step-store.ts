import { isReplay, type JobState } from '../../core/jobs/job-state.ts';
import type { Rerun } from '../../core/steps/rerun.ts';
import type { StoredStep } from '../../core/steps/stored-step.ts';
import { readJobStates } from '../../store/queries/jobs/job-states.ts';
import { rerunRows, stepRows, storeStepsStatement, toStepsByJob } from '../../store/queries/steps/steps.ts';
import { idInput } from '../../store/statement.ts';
import { GroupCommit } from '../jobs/group-commit.ts';
import { retryWhileUnavailable } from '../retry-while-unavailable.ts';
import type { Runtime } from '../runtime.ts';

const READ_JOBS = 200;

/** One write holds this many characters of results. Each step counts as `ROW_WEIGHT` more. */
const WRITE_WEIGHT = 4 * 1024 * 1024;
const ROW_WEIGHT = 2000;

/** The wait before a write is repeated for a job whose row was locked, for example by the renewal of its lease. */
const LOCKED_PAUSE_MS = 2;

/** What earlier attempts have left for a job. */
export interface EarlierSteps {
  readonly steps: readonly StoredStep[];
  /** What the job's bulk replay asks to run again, if anything. */
  readonly rerun: Rerun | undefined;
}

interface Request<Result> {
  readonly job: JobState;
  readonly resolve: (result: Result) => void;
  readonly reject: (error: unknown) => void;
}

interface Write extends Request<boolean> {
  readonly steps: readonly StoredStep[];
}

/**
 * Reads and writes the steps of one queue's running jobs, many in one transaction. During a database outage it keeps
 * trying, so that a finished step does not have to run again.
 */
export class StepStore {
  readonly #runtime: Runtime;
  readonly #reads = new GroupCommit<Request<EarlierSteps>>({
    commit: (batch) => this.#untilDone(() => this.#read(batch)),
    fail: rejectAll,
    weightOf: () => 1,
    maxWeight: READ_JOBS,
  });
  readonly #writes = new GroupCommit<Write>({
    commit: (batch) => this.#write(batch),
    fail: rejectAll,
    weightOf: ({ steps }) => steps.reduce((sum, { result }) => sum + ROW_WEIGHT + (result?.length ?? 0), 0),
    maxWeight: WRITE_WEIGHT,
  });

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  read(job: JobState): Promise<EarlierSteps> {
    return new Promise((resolve, reject) => this.#reads.submit({ job, resolve, reject }));
  }

  /** Resolves once the steps are synced, or with false if the job's lease is lost. A job makes one write at a time. */
  write(job: JobState, steps: readonly StoredStep[]): Promise<boolean> {
    return new Promise((resolve, reject) => this.#writes.submit({ job, steps, resolve, reject }));
  }

  async #read(batch: readonly Request<EarlierSteps>[]): Promise<void> {
    const replayIds = new Set(batch.flatMap(({ job }) => bulkReplayOf(job) ?? []));
    const [rows, reruns] = await this.#runtime.store.read([
      stepRows(idInput([...new Set(batch.map(({ job }) => job.id))])),
      rerunRows([...replayIds]),
    ]);
    const byJob = toStepsByJob(rows);
    for (const { job, resolve } of batch) {
      const asked = reruns.find(({ id }) => id === bulkReplayOf(job));
      resolve({ steps: byJob.get(job.id) ?? [], rerun: asked && JSON.parse(asked.rerun) });
    }
  }

  async #write(batch: readonly Write[]): Promise<void> {
    const { store } = this.#runtime;
    // Two attempts of one job meet here if this process has lost the job's lease and claimed the job again. The rows
    // that come back would not tell them apart, so the second waits for the next batch.
    const byJob = new Map<number, { write: Write; missing: number }>();
    const later: Write[] = [];
    for (const write of batch) {
      if (byJob.has(write.job.id)) later.push(write);
      else byJob.set(write.job.id, { write, missing: write.steps.length });
    }
    const rows = [...byJob.values()].flatMap(({ write: { job, steps } }) =>
      steps.map((step) => ({ jobId: job.id, token: job.token, step })),
    );
    const [stored] = await this.#untilDone(() => store.write([storeStepsStatement(store.dialect, rows)]));
    for (const { jobId } of stored) {
      const counted = byJob.get(jobId);
      if (!counted || --counted.missing > 0) continue;
      byJob.delete(jobId);
      counted.write.resolve(true);
    }
    if (byJob.size > 0) {
      const current = await this.#untilDone(() => readJobStates(store, [...byJob.keys()]));
      for (const { write } of byJob.values()) {
        if (current.get(write.job.id)?.token === write.job.token) later.push(write);
        else write.resolve(false);
      }
    }
    for (const write of later) setTimeout(() => this.#writes.submit(write), LOCKED_PAUSE_MS);
  }

  #untilDone<Result>(work: () => Promise<Result>): Promise<Result> {
    return retryWhileUnavailable(work, this.#runtime.events.report);
  }
}

/** The id of the bulk replay that this attempt of the job belongs to. */
export function bulkReplayOf(job: JobState): number | null {
  return isReplay(job) ? job.replayId : null;
}

function rejectAll(batch: readonly Pick<Request<never>, 'reject'>[], error: unknown): void {
  for (const { reject } of batch) reject(error);
}
