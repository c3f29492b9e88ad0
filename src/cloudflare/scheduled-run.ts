import { groupSizeOf, LOSSES_BEFORE_ALONE, runsAlone } from '../core/jobs/suspects.ts';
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

/** The parts of a run's queries that preparing may take, and that are kept for tidying. Each fits its longest step. */
const PREPARING_SHARE = 0.26;
const TIDYING_SHARE = 0.2;

const QUEUES_IN_PASS = 8;
const POLL_QUERIES = 2;

/** A slice costs several queries, so it is as large as a rate for each second allows. */
const REPLAY_SLICE_MS = 1000;

/** The rare chores are done in one of so many runs. */
const RARELY = 12;

/** How far past its time a run still applies bulk actions, which a job that takes all of it must not starve. */
const LAST_CHORES_MS = 5000;

/** Its multiples spread evenly over the queues, however many there are. */
const GOLDEN_RATIO = (Math.sqrt(5) - 1) / 2;

/** One round of what is due, within an invocation's limits: it prepares, runs jobs in waves, and tidies. */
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
      await queries.reserving(share(TIDYING_SHARE), () => this.#sideBySide([this.#work()]));
      await this.#tidy();
      return { attempts: engine.attempts, queries: queries.used, subrequests: this.#subrequests.used };
    });
  }

  /** The time left of a part of the run's limit. */
  #timeLeft(part = 1): number {
    return this.#startedAt + this.#invocation.settings.limits.time * part - performance.now();
  }

  /** Tasks that run together share their queries. One that runs out has lost nothing, and a later run goes on. */
  async #sideBySide(tasks: readonly Promise<unknown>[]): Promise<void> {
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
    return this.#sideBySide([
      store.write([rememberStatement('runs', record)]),
      this.#beat(),
      engine.recoverLeases(),
      this.#fire(),
      this.#feed(),
    ]);
  }

  #beat(): Promise<void> {
    const { runtime, parts } = this.#invocation.engine;
    return writeHeartbeat(runtime.store, { id: CRON_WORKER, ...runtime.process, queues: [...parts.upkeep.served] });
  }

  #fire(): Promise<void> {
    const { scheduler, runtime } = this.#invocation.engine;
    return this.#repeat(async () => (await scheduler.fire()) <= runtime.store.now());
  }

  async #feed(): Promise<void> {
    this.#replayAt = await this.#invocation.engine.parts.upkeep.feed(REPLAY_SLICE_MS);
  }

  async #repeat(step: () => Promise<boolean>): Promise<void> {
    while ((await step()) && this.#timeLeft() > 0);
  }

  /** Whether there is room for a wave, after so many other queries. */
  #hasRoom(queriesFirst = 0): boolean {
    const { queries, settings } = this.#invocation;
    const hasWork = this.#jobs < settings.limits.jobs && this.#subrequests.left > 0;
    return hasWork && this.#timeLeft(0.5) > 0 && queries.left >= queriesFirst + queriesOfPass(1);
  }

  async #work(): Promise<void> {
    const { runtime, parts } = this.#invocation.engine;
    while (this.#hasRoom(POLL_QUERIES)) {
      const due = { jobs: new Set<QueueRunner>(), suspect: new Set<QueueRunner>() };
      const { nextAllowedAt } = await parts.dispatcher.poll(({ runner }, what) => due[what].add(runner));
      const before = this.#jobs;
      // They take turns to go first, so that jobs which kill their runs cannot stop all the others.
      const suspectsFirst = this.#number % 2 === 0;
      if (suspectsFirst) await this.#runSuspects(this.#inTurn(due.suspect));
      await this.#runJobs(this.#inTurn(due.jobs));
      if (!suspectsFirst) await this.#runSuspects(this.#inTurn(due.suspect));

      const replaying = this.#replayAt < Infinity;
      if (this.#jobs > before && !replaying) continue;
      const waitMs = Math.min(nextAllowedAt, this.#replayAt) - runtime.store.now();
      if (waitMs >= this.#timeLeft(0.5) || !this.#hasRoom(POLL_QUERIES)) return;
      if (waitMs > 0) await runtime.sleep(waitMs);
      if (replaying) await this.#invocation.queries.reserving(POLL_QUERIES + queriesOfPass(1), () => this.#feed());
    }
  }

  /** Each run starts at another queue. */
  #inTurn(runners: ReadonlySet<QueueRunner>): QueueRunner[] {
    const all = [...runners];
    const first = Math.floor(((this.#number * GOLDEN_RATIO) % 1) * all.length);
    return [...all.slice(first), ...all.slice(0, first)];
  }

  async #runJobs(line: QueueRunner[]): Promise<void> {
    while (line.length > 0 && this.#hasRoom()) {
      const count = Math.min(QUEUES_IN_PASS, this.#invocation.queries.left - queriesOfPass(0));
      const runners = line.splice(0, count);
      const limits = this.#divideLimits(runners);
      const shares = runners
        .map((runner, index) => ({
          runner,
          request: { queue: runner.queue, lanes: ORDINARY_LANES, limit: limits[index] ?? 0 },
        }))
        .filter(({ request }) => request.limit > 0);
      if (shares.length === 0) continue;
      const queueResults = await this.#pass(shares);
      // What others were promised and did not use may do for one that got no share.
      line.push(...runners.filter((_, index) => limits[index] === 0));
      for (const [index, { runner, request }] of shares.entries())
        if (queueResults[index]?.jobs === request.limit) line.push(runner);
    }
  }

  /**
   * Runs suspects, with no other job beside them. The platform ends a run for all the CPU time that it has used, so a
   * suspect that must run alone is only ever the first job of a run.
   */
  async #runSuspects(line: QueueRunner[]): Promise<void> {
    const { store } = this.#invocation.engine.runtime;
    for (let runner = line.shift(); runner && this.#hasRoom(2); runner = line.shift()) {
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
      if (queueResult?.jobs === request.limit) line.push(runner);
    }
  }

  #divideLimits(runners: readonly QueueRunner[]): number[] {
    const { limits } = this.#invocation.settings;
    const costs = runners.map((runner) => expectedCostOf(runner, this.#seenCalls.get(runner)));
    const room = { jobs: limits.jobs - this.#jobs, subrequests: this.#subrequests.left };
    return divideLimits(costs, room, limits.subrequests);
  }

  async #pass(shares: readonly QueueClaim[]): Promise<QueueResult[]> {
    const queueResults = await new JobPass(this.#invocation, this.#subrequests, this.#timeLeft()).run(shares);
    for (const [index, { runner }] of shares.entries()) {
      const { jobs, calls } = queueResults[index] as QueueResult;
      this.#jobs += jobs;
      if (jobs > 0) this.#seenCalls.set(runner, Math.max(calls, this.#seenCalls.get(runner) ?? 0));
    }
    return queueResults;
  }

  /** After the jobs, so that those which only waited for the cron are not taken to be overdue. */
  #tidy(): Promise<void> {
    const { engine, settings } = this.#invocation;
    const { runtime, parts } = engine;
    const { store } = runtime;
    const steps = parts.upkeep.housekeeper.steps();
    return this.#sideBySide([
      this.#beat(),
      this.#fire(),
      watchOverdue(store),
      closeUnusedBreakers(runtime),
      // One step writes thousands of rows, which the Free plan's daily allowance has no room for.
      ...(settings.plan === 'paid' ? [new SegmentMerger(store).step()] : []),
      parts.upkeep.applyBulkActions(undefined, () => this.#timeLeft() > -LAST_CHORES_MS),
      ...steps.map((step) => this.#repeat(step)),
      ...(this.#number % RARELY === 0 ? INFREQUENT_TASKS.map((chore) => chore(store)) : []),
    ]);
  }
}
