import type { Result } from '../core/jobs/decide-outcome.ts';
import { Snooze } from '../core/jobs/handler-signals.ts';
import { BLAME } from '../core/jobs/suspects.ts';
import type { QueueRunner } from '../engine/jobs/queue-runner.ts';
import { type Run, SHUTDOWN_PATIENCE_MS, type Task } from '../engine/jobs/run.ts';
import { WaitGroup } from '../engine/wait-group.ts';
import type { ClaimRequest } from '../store/queries/jobs/claims.ts';
import { addBlame } from '../store/queries/jobs/suspects.ts';
import type { Invocation } from './invocation.ts';
import { OutOfQueries } from './query-meter.ts';
import type { SubrequestMeter, SubrequestUsage } from './subrequest-meter.ts';

/**
 * The queries that are reserved for recording outcomes. Recording needs ids, causes, schedules, channels and breakers,
 * and may have to be repeated after a conflict.
 */
const RECORDING_QUERIES = 12;

/**
 * The most queries that starting jobs takes: one to look for a breaker's probe job, one to claim, and one to check that
 * a schedule has no other unfinished run.
 */
const STARTING_QUERIES = 3;

/**
 * Leases last this much longer than the scheduled run's time limit, so that the last outcomes can still be recorded.
 */
const LEASE_MARGIN_MS = 30_000;

/** For how long a pass keeps claiming from a queue whose rate limit allows only a few jobs at a time. */
const RATE_LIMIT_WAIT_MS = 20_000;

/** When running jobs are first checked for a discard. Each check costs a query, so each wait is twice the one before. */
const FIRST_DISCARD_CHECK_MS = 1000;

/**
 * A step's reserved query is freed a moment before its write is sent. This many queries stay unreserved, so that the
 * writes which are about to be sent still find theirs.
 */
const STEP_WRITES_WAITING = 2;

/** The jobs that a pass is to claim from one queue. */
export interface QueueClaim {
  readonly runner: QueueRunner;
  readonly request: ClaimRequest;
  /**
   * Whether the claim is for one job that is suspected of crashing, and that is the first and only job in progress in
   * this scheduled run. If Cloudflare then kills the run, that job is blamed.
   */
  readonly isAlone?: boolean;
}

/** How many jobs a `QueueClaim` started, and what they used. */
export interface QueueResult {
  readonly jobs: number;
  /** The most subrequests that any one of the jobs made. */
  readonly calls: number;
}

/** The most queries that a pass over this many queues needs. Each queue adds one query, to read its causes. */
export function queriesOfPass(queues: number): number {
  return STARTING_QUERIES + RECORDING_QUERIES + queues;
}

/**
 * One pass of a scheduled run: it claims jobs from several queues in one query, runs them all, and records their
 * outcomes together. This takes the fewest queries. The queries for recording are reserved from the start. The leases
 * last longer than the scheduled run, so they are never renewed.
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

  /** Reports an error, unless the queries ran out. That loses no work, because a later scheduled run continues it. */
  readonly #report = (error: unknown): void => {
    if (!(error instanceof OutOfQueries)) this.#invocation.engine.runtime.events.report(error);
  };

  /** A step that could not be stored must not start. Its job goes on in a later pass, and uses no attempt. */
  readonly #reserveQuery = (): (() => void) => {
    const { queries } = this.#invocation;
    if (queries.left <= STEP_WRITES_WAITING) throw new Snooze(1);
    return queries.reserve(1);
  };

  /**
   * Claims and starts one queue's jobs: all at once, or a few at a time under a rate limit. It adds one item to
   * `usages` for each job.
   */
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
      return {
        ...task,
        handler: this.#subrequests.snoozeOnLimit(task.handler, usage),
        reserveQuery: this.#reserveQuery,
      };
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

  /**
   * Waits for the handlers. It aborts any job that an operator discards meanwhile, and all jobs that are still running
   * at the time limit.
   */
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
