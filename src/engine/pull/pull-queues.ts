import { isDeepStrictEqual } from 'node:util';
import type { Result } from '../../core/jobs/decide-outcome.ts';
import type { JobState } from '../../core/jobs/job-state.ts';
import { PeriodicTask } from '../../core/periodic-task.ts';
import { RepriseError } from '../../core/reprise-error.ts';
import { readGateAndRunning } from '../../store/queries/flow/gates.ts';
import { readReceiptSecret } from '../../store/queries/pull/receipt-secret.ts';
import type { WorkerServices } from '../jobs/worker-services.ts';
import type { Runtime } from '../runtime.ts';
import { PullClaimer } from './pull-claimer.ts';
import { Receipts } from './receipts.ts';

/** A queue has no pull worker once none has called for this long, and none waits or holds a job. */
const SILENCE_MS = 15_000;
const CHECK_MS = 1000;

/** What the engine does for its pull queues. */
interface Host {
  /** Starts the background work that a queue with a worker needs. */
  serve(queue: string, claimer: PullClaimer): void;
  unserve(queue: string): void;
  poll(): Promise<unknown>;
}

interface Served {
  readonly claimer: PullClaimer;
  /** When a pull worker was last known to be there. */
  seenAt: number;
}

/**
 * The pull queues whose workers call this process. It serves a queue only while they do, so the list of workers says
 * whether the queue has any. The process need not have declared the queue.
 */
export class PullQueues {
  readonly #runtime: Runtime;
  readonly #services: WorkerServices;
  readonly #host: Host;
  readonly #served = new Map<string, Served>();
  readonly #watch: PeriodicTask;
  #secret: string | undefined;
  #isClosed = false;

  constructor(runtime: Runtime, services: WorkerServices, host: Host) {
    this.#runtime = runtime;
    this.#services = services;
    this.#host = host;
    this.#watch = new PeriodicTask(() => this.dropSilent().then(() => CHECK_MS), runtime.events.report);
  }

  isServed(queue: string): boolean {
    return this.#served.has(queue);
  }

  /** The queue's claimer, for a pull worker that has just called. */
  async claimerOf(queue: string): Promise<PullClaimer> {
    const runtime = this.#runtime;
    const definition = await runtime.queues.definitionOf(queue);
    if (!definition.pull)
      throw new RepriseError(
        'invalid_input',
        `The queue "${queue}" is not for pull workers. Give it the option pull: true.`,
      );
    this.#secret ??= await readReceiptSecret(runtime.store);
    if (this.#isClosed) throw new RepriseError('closed', 'This server is stopping.');
    let served = this.#served.get(queue);
    if (!served || !isDeepStrictEqual(served.claimer.runner.definition, definition)) {
      this.drop(queue);
      const receipts = new Receipts(this.#secret, queue);
      const parts = { runtime, definition, receipts, services: this.#services, poll: this.#host.poll };
      served = { claimer: new PullClaimer(queue, parts), seenAt: 0 };
      this.#served.set(queue, served);
      this.#host.serve(queue, served.claimer);
      this.#watch.start({ afterMs: CHECK_MS });
    }
    served.seenAt = runtime.store.now();
    return served.claimer;
  }

  /** Tells the queue's breaker of an attempt that has timed out. */
  observe(job: JobState, result: Result): void {
    this.#served.get(job.queue)?.claimer.runner.gate.observe(job, result);
  }

  /** Answers the waiting claims, and refuses later calls. */
  close(): void {
    this.#isClosed = true;
    void this.#watch.stop();
    for (const { claimer } of this.#served.values()) claimer.close();
  }

  /** Stops serving the queues whose pull workers have gone. */
  async dropSilent(): Promise<void> {
    const { store } = this.#runtime;
    for (const [queue, served] of this.#served) {
      if (served.claimer.hasFreeSlot) served.seenAt = store.now();
      // The absolute difference is used because the clock may have been set back.
      const isSilent = (): boolean => Math.abs(store.now() - served.seenAt) >= SILENCE_MS;
      if (!isSilent() || (await readGateAndRunning(store, queue)).running > 0) continue;
      if (isSilent() && !this.#isClosed && this.#served.get(queue) === served) this.drop(queue);
    }
  }

  /** Stops serving the queue, if it is being served. */
  drop(queue: string): void {
    const claimer = this.#served.get(queue)?.claimer;
    if (!claimer) return;
    claimer.close();
    this.#served.delete(queue);
    this.#host.unserve(queue);
  }
}
