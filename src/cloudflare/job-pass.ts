import type { Result } from '../core/jobs/decide-outcome.ts';
import { BLAME } from '../core/jobs/suspects.ts';
import type { QueueRunner } from '../engine/jobs/queue-runner.ts';
import { type Run, SHUTDOWN_PATIENCE_MS, type Task } from '../engine/jobs/run.ts';
import { WaitGroup } from '../engine/wait-group.ts';
import type { ClaimRequest } from '../store/queries/jobs/claims.ts';
import { addBlame } from '../store/queries/jobs/suspects.ts';
import type { Invocation } from './invocation.ts';
import { OutOfQueries } from './query-meter.ts';
import type { SubrequestMeter, SubrequestUsage } from './subrequest-meter.ts';

/** Writing outcomes takes ids, causes, schedules, channels and breakers, and again after a conflict. */
const RECORDING_QUERIES = 12;

/** A probe is looked for before its claim, and a scheduled run checks that no other run of its schedule is unfinished. */
const STARTING_QUERIES = 3;

/** How long after the end of its run a lease lasts, for the last outcomes to be written. */
const LEASE_MARGIN_MS = 30_000;

/** For how long a wave goes on claiming from a queue whose rate limit lets only a few jobs go at a time. */
const RATE_LIMIT_WAIT_MS = 20_000;

/** When running jobs are first checked for a discard. Each check costs a query, so each wait is twice the one before. */
const FIRST_DISCARD_CHECK_MS = 1000;

/** What a wave takes from one queue. */
export interface QueueClaim {
  readonly runner: QueueRunner;
  readonly request: ClaimRequest;
  /** Whether it is for one suspect with no job before or beside it, so that it is blamed if the platform ends the run. */
  readonly isAlone?: boolean;
}

/** What came of a share. */
export interface QueueResult {
  readonly jobs: number;
  /** The most subrequests that one of them made. */
  readonly calls: number;
}

/** The most queries that a wave over so many queues needs. Each queue's causes are read apart. */
export function queriesOfPass(queues: number): number {
  return STARTING_QUERIES + RECORDING_QUERIES + queues;
}

/**
 * Claims from several queues in one query, runs all those jobs, and settles them together, which takes the fewest
 * queries. The queries for settling are kept back from the start. Leases outlast the run, so none is renewed.
 */
export class JobPass {
  readonly #invocation: Invocation;
  readonly #subrequests: SubrequestMeter;
  readonly #withinMs: number;
  readonly #startedAt = performance.now();
  readonly #running = new WaitGroup();
  readonly #ended: { runner: QueueRunner; run: Run; result: Result }[] = [];

  constructor(invocation: Invocation, subrequests: SubrequestMeter, withinMs: number) {
    this.#invocation = invocation;
    this.#subrequests = subrequests;
    this.#withinMs = withinMs;
  }

  async run(queueClaims: readonly QueueClaim[]): Promise<QueueResult[]> {
    const { engine, queries } = this.#invocation;
    const usages = queueClaims.map((): SubrequestUsage[] => []);
    await queries.reserving(RECORDING_QUERIES + queueClaims.length, async () => {
      await Promise.all(
        queueClaims.map((queueClaim, index) =>
          this.#startAll(queueClaim, usages[index] as SubrequestUsage[]).catch(this.#report),
        ),
      );
      await this.#awaitHandlers();
    });
    for (const { runner, run, result } of this.#ended) runner.settle(run, result);
    await engine.parts.services.inFlight.idle(LEASE_MARGIN_MS);
    return usages.map((own) => ({
      jobs: own.length,
      calls: own.reduce((most, { calls }) => Math.max(most, calls), 0),
    }));
  }

  get #spentMs(): number {
    return performance.now() - this.#startedAt;
  }

  get #leftMs(): number {
    return this.#withinMs - this.#spentMs;
  }

  /** Running out of queries loses nothing, and a later run goes on. */
  readonly #report = (error: unknown): void => {
    if (!(error instanceof OutOfQueries)) this.#invocation.engine.runtime.events.report(error);
  };

  /** Claims and starts a share's jobs: at once, or a few at a time under a rate limit. It adds to `tabs` for each job. */
  async #startAll(queueClaim: QueueClaim, usages: SubrequestUsage[]): Promise<void> {
    const { engine, queries } = this.#invocation;
    const { gate } = queueClaim.runner;
    const { limit } = queueClaim.request;
    while ((await this.#startSome(queueClaim, limit - usages.length, usages)) > 0 && usages.length < limit) {
      const { jobAt, breakerOpen } = gate.admission();
      const waitMs = Math.max(0, jobAt - engine.runtime.store.now()) + 1;
      if (!gate.paced || breakerOpen || this.#spentMs + waitMs > Math.min(RATE_LIMIT_WAIT_MS, this.#withinMs / 2))
        return;
      await engine.runtime.sleep(waitMs);
      if (queries.left <= STARTING_QUERIES) return;
    }
  }

  /** Makes one claim, and gives the number of jobs that it got. */
  async #startSome(
    { runner, request, isAlone }: QueueClaim,
    limit: number,
    usages: SubrequestUsage[],
  ): Promise<number> {
    const { task } = runner;
    const batchUsage = task.batcher && { calls: 0 };
    const taskForJob = (): Task => {
      const usage = batchUsage ?? { calls: 0 };
      usages.push(usage);
      return { ...task, handler: this.#subrequests.excusing(task.handler, usage) };
    };
    const onEnded = (run: Run, result: Result): void => {
      this.#ended.push({ runner, run, result });
      this.#running.end();
    };
    const leaseMs = this.#leftMs + LEASE_MARGIN_MS;
    const { runs } = await runner.claim({ ...request, limit }, { leaseMs, taskForJob, onEnded });
    this.#running.begin(runs.length);
    for (const run of runs) {
      if (isAlone) await addBlame(task.runtime.store, run.job, BLAME.alone).catch(this.#report);
      runner.start(run, performance.now());
    }
    return runs.length;
  }

  /** Aborts the jobs that an operator discards meanwhile, and at the end of the run those that are left. */
  async #awaitHandlers(): Promise<void> {
    const { engine, settings, queries } = this.#invocation;
    const { leases } = engine.parts.services;
    for (let waitMs = FIRST_DISCARD_CHECK_MS; waitMs < this.#leftMs; waitMs *= 2) {
      if (await this.#running.idle(waitMs)) return;
      if (queries.left > 0) await leases.checkOnce().catch(this.#report);
    }
    if (await this.#running.idle(this.#leftMs)) return;
    const lengthMs = settings.limits.time;
    const round = { startedAt: this.#startedAt + this.#withinMs - lengthMs, lengthMs, limit: "the run's time limit" };
    for (const run of leases.runs) run.endRound(round);
    await this.#running.idle(2 * SHUTDOWN_PATIENCE_MS);
  }
}
