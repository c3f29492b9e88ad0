import { groupSizeOf, LOSSES_BEFORE_ALONE, runsAlone } from '../core/jobs/suspects.ts';
import { rotate } from '../core/rotate.ts';
import { SegmentMerger } from '../engine/dlq/segment-merger.ts';
import { closeUnusedBreakers } from '../engine/flow/close-unused-breakers.ts';
import { watchOverdue } from '../engine/flow/watch-overdue.ts';
import { INFREQUENT_TASKS } from '../engine/housekeeper.ts';
import type { QueueRunner } from '../engine/jobs/queue-runner.ts';
import { slotsOf } from '../engine/jobs/run.ts';
import { CRON_WORKER, rememberStatement } from '../store/d1/worker-queries.ts';
import { ORDINARY_LANES } from '../store/queries/jobs/lanes.ts';
import { countSuspects, readNextSuspect, requestForSuspects } from '../store/queries/jobs/suspects.ts';
import { writeHeartbeat } from '../store/queries/queues/workers.ts';
import { divideLimits, expectedCostOf } from './divide-limits.ts';
import type { Invocation } from './invocation.ts';
import { JobPass, type QueueClaim, type QueueResult, queriesOfPass } from './job-pass.ts';
import { OutOfQueries } from './query-meter.ts';
import { SubrequestMeter } from './subrequest-meter.ts';

/** What one scheduled run did and used. */
export interface RunReport {
  readonly attempts: number;
  readonly queries: number;
  readonly subrequests: number;
}

/**
 * The share of a run's queries that preparation may use, and the share that is reserved for maintenance. Each is enough
 * for the longest task of its phase.
 */
const PREPARING_SHARE = 0.26;
const MAINTENANCE_SHARE = 0.2;

const QUEUES_IN_PASS = 8;
const POLL_QUERIES = 2;

/**
 * Releasing a batch of a replay's entries costs several queries, so each batch holds a whole second's worth at the
 * replay's rate.
 */
const REPLAY_SLICE_MS = 1000;

/** The maintenance tasks that are rarely needed are done once in this many runs. */
const RARE_MAINTENANCE_RUNS = 12;

/**
 * Bulk actions are still applied for this long after the run's time limit. Otherwise a job that uses all the time in
 * every run would block them for ever.
 */
const BULK_OVERTIME_MS = 5000;

/**
 * Used to choose the queue that a run starts with. The fractional parts of its multiples are spread evenly between 0
 * and 1, so every queue goes first about equally often.
 */
const GOLDEN_RATIO = (Math.sqrt(5) - 1) / 2;

/**
 * Does the work that is due, within the limits of one invocation. It has three phases: preparation (expired leases,
 * schedules and replays), running jobs in passes, and maintenance.
 */
export class ScheduledRun {
  readonly #invocation: Invocation;
  readonly #subrequests: SubrequestMeter;
  readonly #number: number;
  readonly #startedAt = performance.now();
  readonly #seenCalls = new Map<QueueRunner, number>();
  #jobs = 0;
  #replayAt = Infinity;

  constructor(invocation: Invocation) {
    this.#invocation = invocation;
    this.#subrequests = new SubrequestMeter(invocation.settings.limits.subrequests);
    this.#number = (invocation.runs?.count ?? 0) + 1;
  }

  run(): Promise<RunReport> {
    const { engine, queries, settings } = this.#invocation;
    const share = (part: number): number => Math.round(settings.limits.queries * part);
    return this.#subrequests.charge({ calls: 0 }, async () => {
      await queries.reserving(Math.max(0, queries.left - share(PREPARING_SHARE)), () => this.#prepare());
      await queries.reserving(share(MAINTENANCE_SHARE), () => this.#awaitAll([this.#work()]));
      await this.#maintain();
      return { attempts: engine.attempts, queries: queries.used, subrequests: this.#subrequests.used };
    });
  }

  /** The milliseconds until the given fraction of the run's time limit has passed. */
  #timeLeft(part = 1): number {
    return this.#startedAt + this.#invocation.settings.limits.time * part - performance.now();
  }

  /**
   * Waits for concurrent tasks, whose statements are batched into shared D1 queries. Running out of queries is not
   * reported as an error, because a later run continues the work.
   */
  async #awaitAll(tasks: readonly Promise<unknown>[]): Promise<void> {
    for (const task of await Promise.allSettled(tasks)) {
      if (task.status === 'rejected' && !(task.reason instanceof OutOfQueries))
        this.#invocation.engine.runtime.events.report(task.reason);
    }
  }

  #prepare(): Promise<void> {
    const { engine, runs } = this.#invocation;
    const { store } = engine.runtime;
    const at = store.now();
    const record = JSON.stringify({ count: this.#number, at, gapMs: at - (runs?.at ?? at) });
    return this.#awaitAll([
      store.write([rememberStatement('runs', record)]),
      this.#writeHeartbeat(),
      engine.recoverLeases(),
      this.#fireSchedules(),
      this.#feedReplays(),
    ]);
  }

  #writeHeartbeat(): Promise<void> {
    const { runtime, parts } = this.#invocation.engine;
    return writeHeartbeat(runtime.store, { id: CRON_WORKER, ...runtime.process, queues: [...parts.upkeep.served] });
  }

  #fireSchedules(): Promise<void> {
    const { scheduler, runtime } = this.#invocation.engine;
    return this.#repeat(async () => (await scheduler.fire()) <= runtime.store.now());
  }

  async #feedReplays(): Promise<void> {
    this.#replayAt = await this.#invocation.engine.parts.upkeep.feed(REPLAY_SLICE_MS);
  }

  async #repeat(step: () => Promise<boolean>): Promise<void> {
    while ((await step()) && this.#timeLeft() > 0);
  }

  /** Whether the limits allow another pass, after `queriesFirst` other queries have been made. */
  #hasCapacity(queriesFirst = 0): boolean {
    const { queries, settings } = this.#invocation;
    const hasWork = this.#jobs < settings.limits.jobs && this.#subrequests.left > 0;
    return hasWork && this.#timeLeft(0.5) > 0 && queries.left >= queriesFirst + queriesOfPass(1);
  }

  async #work(): Promise<void> {
    const { runtime, parts } = this.#invocation.engine;
    while (this.#hasCapacity(POLL_QUERIES)) {
      const due = { jobs: new Set<QueueRunner>(), suspect: new Set<QueueRunner>() };
      const { nextAllowedAt } = await parts.dispatcher.poll(({ runner }, what) =>
        // A Worker refuses pull queues, so each consumer has a handler.
        due[what].add(runner as QueueRunner),
      );
      const before = this.#jobs;
      // Suspects (jobs that may have crashed an earlier run) and ordinary jobs go first in alternate runs. So jobs that
      // crash every run cannot block all the others.
      const suspectsFirst = this.#number % 2 === 0;
      if (suspectsFirst) await this.#runSuspects(this.#rotated(due.suspect));
      await this.#runJobs(this.#rotated(due.jobs));
      if (!suspectsFirst) await this.#runSuspects(this.#rotated(due.suspect));

      const replaying = this.#replayAt < Infinity;
      if (this.#jobs > before && !replaying) continue;
      const waitMs = Math.min(nextAllowedAt, this.#replayAt) - runtime.store.now();
      if (waitMs >= this.#timeLeft(0.5) || !this.#hasCapacity(POLL_QUERIES)) return;
      if (waitMs > 0) await runtime.sleep(waitMs);
      if (replaying)
        await this.#invocation.queries.reserving(POLL_QUERIES + queriesOfPass(1), () => this.#feedReplays());
    }
  }

  /** Rotates the list of queues, so that different runs start with different queues. */
  #rotated(runners: ReadonlySet<QueueRunner>): QueueRunner[] {
    return rotate([...runners], (this.#number * GOLDEN_RATIO) % 1);
  }

  async #runJobs(waiting: QueueRunner[]): Promise<void> {
    while (waiting.length > 0 && this.#hasCapacity()) {
      const count = Math.min(QUEUES_IN_PASS, this.#invocation.queries.left - queriesOfPass(0));
      const runners = waiting.splice(0, count);
      const limits = this.#divideLimits(runners);
      const claims = runners
        .map((runner, index) => ({
          runner,
          request: { queue: runner.queue, lanes: ORDINARY_LANES, limit: limits[index] ?? 0 },
        }))
        .filter(({ request }) => request.limit > 0);
      if (claims.length === 0) continue;
      const queueResults = await this.#pass(claims);
      // A queue that got no share tries again, because the other queues may have used less than their shares.
      waiting.push(...runners.filter((_, index) => limits[index] === 0));
      for (const [index, { runner, request }] of claims.entries())
        if (queueResults[index]?.jobs === request.limit) waiting.push(runner);
    }
  }

  /**
   * Runs the jobs that are suspected of crashing an earlier run, with no ordinary job beside them. Cloudflare kills a
   * run for its total CPU time, so a suspect that must run alone has to be the run's first job. Otherwise it could be
   * blamed for the CPU time of earlier jobs.
   */
  async #runSuspects(waiting: QueueRunner[]): Promise<void> {
    const { store } = this.#invocation.engine.runtime;
    for (let runner = waiting.shift(); runner && this.#hasCapacity(2); runner = waiting.shift()) {
      const [most = 0] = this.#divideLimits([runner]);
      const suspect = most === 0 ? null : await readNextSuspect(store, runner.queue);
      if (!suspect) continue;
      // No other queue's suspects run beside these, so only the queue's own are counted.
      const peers =
        suspect.losses < LOSSES_BEFORE_ALONE
          ? slotsOf(runner.task)
          : await countSuspects(store, [runner.queue], suspect.losses);
      const isAlone = runsAlone(suspect, peers);
      if (isAlone && this.#jobs > 0) continue;
      const request = requestForSuspects(runner.queue, suspect, isAlone ? 1 : Math.min(most, groupSizeOf(peers)));
      const [queueResult] = await this.#pass([{ runner, request, isAlone }]);
      if (queueResult?.jobs === request.limit) waiting.push(runner);
    }
  }

  #divideLimits(runners: readonly QueueRunner[]): number[] {
    const { limits } = this.#invocation.settings;
    const costs = runners.map((runner) => expectedCostOf(runner, this.#seenCalls.get(runner)));
    const capacity = { jobs: limits.jobs - this.#jobs, subrequests: this.#subrequests.left };
    return divideLimits(costs, capacity, limits.subrequests);
  }

  async #pass(claims: readonly QueueClaim[]): Promise<QueueResult[]> {
    const queueResults = await new JobPass(this.#invocation, this.#subrequests, this.#timeLeft()).run(claims);
    for (const [index, { runner }] of claims.entries()) {
      const { jobs, calls } = queueResults[index] as QueueResult;
      this.#jobs += jobs;
      if (jobs > 0) this.#seenCalls.set(runner, Math.max(calls, this.#seenCalls.get(runner) ?? 0));
    }
    return queueResults;
  }

  /**
   * Maintenance comes after the jobs, so that jobs which were only waiting for the cron trigger are not reported as
   * overdue.
   */
  #maintain(): Promise<void> {
    const { engine, settings } = this.#invocation;
    const { runtime, parts } = engine;
    const { store } = runtime;
    const steps = parts.upkeep.housekeeper.steps();
    return this.#awaitAll([
      this.#writeHeartbeat(),
      this.#fireSchedules(),
      watchOverdue(store),
      closeUnusedBreakers(runtime),
      parts.upkeep.startAutoReplays(),
      // Merging segments writes thousands of rows in one step, which is too many for the Free plan's daily allowance.
      ...(settings.plan === 'paid' ? [new SegmentMerger(store).step()] : []),
      parts.upkeep.applyBulkActions(undefined, () => this.#timeLeft() > -BULK_OVERTIME_MS),
      ...steps.map((step) => this.#repeat(step)),
      ...(this.#number % RARE_MAINTENANCE_RUNS === 0 ? INFREQUENT_TASKS.map((task) => task(store)) : []),
    ]);
  }
}
