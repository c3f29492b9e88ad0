import { LRUCache } from 'lru-cache';
import {
  afterObservations,
  afterUnusedProbe,
  type Breaker,
  HEALTHY,
  healthOf,
  isClear,
} from '../../core/flow/breaker.ts';
import type { BreakerPolicy } from '../../core/flow/breaker-policy.ts';
import { ObservationLog } from '../../core/flow/observation-log.ts';
import { groupNameOf } from '../../core/groups/group-state.ts';
import type { Result } from '../../core/jobs/decide-outcome.ts';
import type { JobState } from '../../core/jobs/job-state.ts';
import { breakerNotices } from '../../core/notifications/notices.ts';
import { type BreakerChange, breakerStatements, readGroupStates } from '../../store/queries/groups/group-rows.ts';
import { notifyStatements } from '../../store/queries/notifications/notify.ts';
import { retryOnConflict } from '../../store/retry-on-conflict.ts';
import type { Runtime } from '../runtime.ts';
import type { WaitGroup } from '../wait-group.ts';

/** Each claim tells the process again about the groups that it takes from, so only the latest need to be kept. */
const MOST_KNOWN = 10_000;

/** What this process has to write to one group's breaker. */
interface Unwritten {
  readonly log: ObservationLog;
  hasUnusedProbe: boolean;
}

/** Reports the results of one worker's attempts to the breakers of their groups, many groups in one write. */
export class GroupBreakers {
  readonly #runtime: Runtime;
  readonly #queue: string;
  readonly #policy: BreakerPolicy;
  readonly #inFlight: WaitGroup;
  readonly #onClosed: () => void;
  /** The breakers that have had a failure, each with the `performance.now()` at which it was known to be so. */
  readonly #known = new LRUCache<string, { breaker: Breaker; at: number }>({ max: MOST_KNOWN });
  readonly #unwritten = new Map<string, Unwritten>();
  /** The jobs that are probes, and whether each keeps its retries if it fails. */
  readonly #probes = new WeakMap<JobState, boolean>();
  #writing = false;

  constructor(runtime: Runtime, queue: string, policy: BreakerPolicy, inFlight: WaitGroup, onClosed: () => void) {
    this.#runtime = runtime;
    this.#queue = queue;
    this.#policy = policy;
    this.#inFlight = inFlight;
    this.#onClosed = onClosed;
  }

  /** Notes a group's breaker as it was at the time `at`, unless a later state is known. */
  learn(group: string, breaker: Breaker, at: number): void {
    const known = this.#known.peek(group);
    if (known ? known.at <= at : !isClear(breaker)) this.#known.set(group, { breaker, at });
  }

  markProbe(job: JobState, keepsRetries: boolean): void {
    this.#probes.set(job, keepsRetries);
  }

  keepsRetries(job: JobState): boolean {
    return this.#probes.get(job) === true;
  }

  /** Learns the breakers of the jobs' groups from the database. */
  async read(jobs: readonly JobState[]): Promise<void> {
    const groups = [...new Set(jobs.map(groupNameOf))];
    const at = performance.now();
    const states = await readGroupStates(this.#runtime.store, this.#queue, groups);
    for (const group of groups) this.learn(group, states.get(group)?.breaker ?? HEALTHY, at);
  }

  /** Whether a claimed job may start: its group's breaker is not open, and is not about to be. */
  admits(job: JobState): boolean {
    const group = groupNameOf(job);
    const breaker = this.#breakerOf(group);
    const log = this.#unwritten.get(group)?.log;
    return (log ? log.staysClosed(breaker, this.#policy) : breaker.openedAt === null) || this.#probes.has(job);
  }

  /** Whether the latest attempt of the job's group has failed. */
  isFailing(job: JobState): boolean {
    const group = groupNameOf(job);
    const breaker = this.#breakerOf(group);
    return this.#unwritten.get(group)?.log.isFailing(breaker) ?? !isClear(breaker);
  }

  observe(job: JobState, result: Result): void {
    const group = groupNameOf(job);
    const breaker = this.#breakerOf(group);
    const isUnusedProbe = result.kind === 'expired' && this.#probes.has(job);
    let unwritten = this.#unwritten.get(group);
    if (!unwritten && isClear(breaker) && healthOf(result) !== 'unhealthy') return;
    unwritten ??= { log: new ObservationLog(), hasUnusedProbe: false };
    unwritten.log.add(breaker, job.id, result, result.kind === 'held');
    unwritten.hasUnusedProbe ||= isUnusedProbe;
    if (!hasNews(unwritten)) return;
    this.#unwritten.set(group, unwritten);
    if (!this.#writing) void this.#inFlight.during(this.#writeAll);
  }

  #breakerOf(group: string): Breaker {
    return this.#known.peek(group)?.breaker ?? HEALTHY;
  }

  /** An error is reported and not thrown, because later attempts will update the breakers again. */
  readonly #writeAll = async (): Promise<void> => {
    this.#writing = true;
    while (this.#unwritten.size > 0) {
      const batch = [...this.#unwritten].map(([group, unwritten]) => {
        const { log, hasUnusedProbe } = unwritten;
        const observations = log.beginWrite();
        unwritten.hasUnusedProbe = false;
        const decide = (breaker: Breaker, now: number): Breaker =>
          afterObservations(hasUnusedProbe ? afterUnusedProbe(breaker, now) : breaker, observations, this.#policy, now);
        return { group, unwritten, decide };
      });
      await retryOnConflict(() => this.#write(batch)).catch(this.#runtime.events.report);
      for (const { group, unwritten } of batch) {
        unwritten.log.endWrite();
        if (!hasNews(unwritten)) this.#unwritten.delete(group);
      }
    }
    this.#writing = false;
  };

  async #write(batch: readonly { group: string; decide(breaker: Breaker, now: number): Breaker }[]): Promise<void> {
    const { store, events } = this.#runtime;
    const queue = this.#queue;
    const states = await readGroupStates(
      store,
      queue,
      batch.map(({ group }) => group),
    );
    const now = store.now();
    const decided = batch.map(({ group, decide }): BreakerChange => {
      const { breaker = HEALTHY, breakerText = null } = states.get(group) ?? {};
      return { group, before: breaker, beforeText: breakerText, after: decide(breaker, now) };
    });
    const changes = decided.filter(({ before, after }) => before !== after);
    if (changes.length > 0) {
      const notices = changes.flatMap(({ group, before, after }) => breakerNotices(queue, before, after, now, group));
      await store.write([...breakerStatements(store, queue, changes), ...(await notifyStatements(store, notices))]);
    }
    for (const { group, before, after } of decided) {
      this.learn(group, after, performance.now());
      if ((before.openedAt === null) !== (after.openedAt === null))
        events.emit('breaker', { queue, group, state: after.openedAt === null ? 'closed' : 'open' });
    }
    if (changes.some(({ before }) => before.openedAt !== null)) this.#onClosed();
  }
}

function hasNews({ log, hasUnusedProbe }: Unwritten): boolean {
  return log.hasNews || hasUnusedProbe;
}
