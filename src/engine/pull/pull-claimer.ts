import { setImmediate as nextIteration } from 'node:timers/promises';
import type { StandardSchemaV1 } from '@standard-schema/spec';
import { isExpired, type Result } from '../../core/jobs/decide-outcome.ts';
import { Snooze } from '../../core/jobs/handler-signals.ts';
import { readExtras } from '../../core/jobs/job-extras.ts';
import { applySchema } from '../../core/jobs/payload.ts';
import { readThrown } from '../../core/jobs/read-thrown.ts';
import { LIMITS } from '../../core/limits.ts';
import { payloadTextOf } from '../../core/messages/body.ts';
import { storedBodyOf } from '../../core/messages/message.ts';
import type { QueueDefinition } from '../../core/queues/queue-definition.ts';
import { hasCode } from '../../core/reprise-error.ts';
import type { ClaimedJob } from '../../store/queries/jobs/claimed-jobs.ts';
import { newLease } from '../../store/queries/jobs/claims.ts';
import { ORDINARY_LANES, SUSPECT_LANE } from '../../store/queries/jobs/lanes.ts';
import type { Consumer } from '../jobs/consumer.ts';
import { QueueLeaser } from '../jobs/queue-leaser.ts';
import type { WorkerServices } from '../jobs/worker-services.ts';
import type { Runtime } from '../runtime.ts';
import { becomeCurrentRun } from '../schedules/become-current-run.ts';
import { PullSettler } from './pull-settler.ts';
import type { Receipts } from './receipts.ts';
import { WaitingClaims } from './waiting-claims.ts';

/** A timer is set only for a wait up to this long. For a longer wait, the dispatcher polls again before it ends. */
const LONGEST_GATE_WAIT_MS = 1000;

/** A job that is handed to a pull worker. */
export interface Handout {
  readonly job: ClaimedJob;
  readonly receipt: string;
  readonly leaseUntil: number;
}

/** What a pull queue needs from its process. */
export interface PullParts {
  readonly runtime: Runtime;
  readonly definition: QueueDefinition;
  readonly services: WorkerServices;
  readonly receipts: Receipts;
  /** Has the dispatcher look for due jobs now. */
  poll(): Promise<unknown>;
}

/**
 * Answers the claims of one queue's pull workers. The claims that wait at the same time share one claim in the
 * database, and while no job is due they make no query of their own.
 */
export class PullClaimer implements Consumer {
  readonly runner: QueueLeaser;
  readonly settler: PullSettler;
  /** An error goes to the pull workers that are waiting, so there is no failed claim to repeat. */
  readonly failing = false;
  readonly idle = false;
  readonly #parts: PullParts;
  readonly #schema: StandardSchemaV1 | undefined;
  readonly #waiting = new WaitingClaims<Handout>(() => this.#claiming);
  #jobsDue = false;
  #suspectsDue = false;
  #claiming = false;
  #gateTimer: NodeJS.Timeout | undefined;

  constructor(queue: string, parts: PullParts) {
    this.#parts = parts;
    this.#schema = parts.runtime.queues.settingsOf(queue).schema;
    const wake = (): void => this.wake('jobs');
    this.runner = new QueueLeaser(queue, parts, parts.services, wake);
    this.settler = new PullSettler(this.runner, parts, this.runner.gate.limitsRunning ? wake : undefined);
  }

  get hasFreeSlot(): boolean {
    return this.#waiting.size > 0;
  }

  get isUnattended(): boolean {
    return this.#waiting.size === 0;
  }

  /** Resolves to at most `max` leased jobs, as soon as there is one. `signal` aborts when the worker hangs up. */
  claim(max: number, waitMs: number, signal: AbortSignal): Promise<readonly Handout[]> {
    // If other claims are waiting, the queue has just been found empty and the dispatcher watches it.
    this.#jobsDue ||= this.#waiting.size === 0;
    const handouts = this.#waiting.add(max, waitMs, signal);
    this.#claimSoon();
    return handouts;
  }

  wake(what: 'jobs' | 'suspect'): void {
    this.#jobsDue = true;
    this.#suspectsDue ||= what === 'suspect';
    this.#claimSoon();
  }

  wakeAt(time: number, what: 'jobs' | 'suspect'): void {
    const waitMs = time - this.#parts.runtime.store.now();
    if (waitMs > LONGEST_GATE_WAIT_MS) return;
    clearTimeout(this.#gateTimer);
    this.#gateTimer = setTimeout(() => this.wake(what), Math.max(1, waitMs)).unref();
  }

  /** Answers every waiting claim with no jobs. */
  close(): void {
    clearTimeout(this.#gateTimer);
    this.#waiting.answerAll();
  }

  get #hasToClaim(): boolean {
    return this.#waiting.size > 0 && (this.#jobsDue || this.#waiting.overdue.size > 0);
  }

  #claimSoon(): void {
    if (this.#claiming || !this.#hasToClaim) return;
    this.#claiming = true;
    void this.#parts.services.inFlight.during(async () => {
      // Requests that arrive in the same iteration of the event loop share the claim.
      await nextIteration();
      if (this.#hasToClaim) await this.#serveWaiting().catch((error) => this.#waiting.failAll(error));
      this.#claiming = false;
      this.#claimSoon();
    });
  }

  async #serveWaiting(): Promise<void> {
    const overdue = [...this.#waiting.overdue];
    if ((await this.#claimOnce()) || overdue.length === 0) return;
    // A poll admits new ordered jobs and releases successors, which a claim that does not wait would otherwise miss.
    await this.#parts.poll();
    if (this.#jobsDue && (await this.#claimOnce())) return;
    for (const claim of overdue) claim.answer([]);
  }

  /** Returns whether it leased any job. */
  async #claimOnce(): Promise<boolean> {
    const { runtime, definition, receipts } = this.#parts;
    const { queue, gate } = this.runner;
    const limit = this.#waiting.wanted;
    if (limit === 0) return false;
    // A queue has suspects only from a time when handlers ran it. They cannot crash this process now.
    const lanes = this.#suspectsDue ? [SUSPECT_LANE] : ORDINARY_LANES;
    this.#jobsDue = this.#suspectsDue;
    this.#suspectsDue = false;
    const leaseMs = Math.min(definition.leaseMs, definition.timeoutMs ?? Infinity);
    const lease = newLease(runtime.store, leaseMs);
    const request = { queue, limit, lanes, maxBytes: LIMITS.pulledBytes };
    const { jobs: leased, retryAt } = await this.runner.lease(lease, request);
    if (retryAt !== null) this.wakeAt(retryAt, 'jobs');
    if (leased.length === 0) return false;
    this.#jobsDue = true;

    const startedAt = runtime.store.now();
    // A claim that waited for an erasure has used up its lease, so its jobs are claimed again.
    if (lease.until - startedAt < leaseMs / 2 && runtime.store.leaseCutoff() < startedAt) {
      for (const job of leased) this.settler.end(job, { kind: 'released' });
      return true;
    }
    const jobs = await this.#startable(leased, startedAt);
    const { token, until: leaseUntil } = lease;
    const texts = receipts.write(
      jobs.map((job) => ({ id: job.id, token, attempt: job.attempts + 1, keepsRetries: gate.keepsRetries(job) })),
    );
    const taken = this.#waiting.share(jobs.map((job, at) => ({ job, receipt: texts[at] as string, leaseUntil })));
    this.settler.remember(lease, startedAt, jobs.slice(0, taken));
    // Their workers have hung up since the claim began.
    for (const job of jobs.slice(taken)) this.settler.end(job, { kind: 'released' });
    return true;
  }

  /** Returns the jobs that may start, and records why each of the others may not. */
  async #startable(leased: readonly ClaimedJob[], now: number): Promise<ClaimedJob[]> {
    const jobs: ClaimedJob[] = [];
    for (const job of leased) {
      const { schedule } = readExtras(job.extras);
      let result: Result | null = null;
      if (!this.runner.gate.admits(job)) result = { kind: 'released' };
      else if (schedule === undefined && isExpired(job, this.runner.definition.retry, now))
        result = { kind: 'expired', at: now };
      else if (schedule !== undefined || this.#schema) result = await this.#check(job, schedule, now);
      if (result) this.settler.end(job, result);
      else jobs.push(job);
    }
    return jobs;
  }

  /** Gives a result if another run of the job's schedule is unfinished, or if its payload fails the queue's schema. */
  async #check(job: ClaimedJob, schedule: string | undefined, now: number): Promise<Result | null> {
    const { runtime } = this.#parts;
    try {
      if (schedule !== undefined) await becomeCurrentRun(runtime, schedule, job.id);
      if (this.#schema) await applySchema(this.#schema, payloadTextOf(storedBodyOf(job)), 'payload');
      return null;
    } catch (error) {
      if (error instanceof Snooze) return { kind: 'snoozed', startedAt: now, until: now + error.waitMs, state: null };
      const code = hasCode(error, 'invalid_payload') ? 'permanent' : 'delivery_failed';
      const failure = runtime.failures.read(job.queue, code, readThrown(error), null);
      return { kind: 'failed', timing: { startedAt: now, endedAt: now, notes: null }, failure, retryAfterMs: null };
    }
  }
}
