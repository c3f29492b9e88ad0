import type { Result } from '../../core/jobs/decide-outcome.ts';
import { CLAIM_BYTES, type ClaimRequest } from '../../store/queries/jobs/claims.ts';
import { ORDINARY_LANES } from '../../store/queries/jobs/lanes.ts';
import { ClaimSizer, MOST_AHEAD } from './claim-sizer.ts';
import { type ClaimOptions, QueueRunner, type WorkerServices } from './queue-runner.ts';
import { type Run, slotsOf, type Task } from './run.ts';
import { RunBuffer } from './run-buffer.ts';
import { type ClaimedSuspect, SuspectRunner } from './suspect-runner.ts';

/** A worker keeps a timer for a time that is at most this far off. The dispatcher's polls come sooner than any later one. */
const LONGEST_TIMER_MS = 400;

/** Outcomes that may wait for the database before claiming pauses. */
const MOST_UNRECORDED = 3 * MOST_AHEAD;

const RESOLVED = Promise.resolve();

/** Keeps one queue's slots full: it decides when the queue's runner claims, how many jobs, and when each starts. */
export class QueueWorker {
  readonly runner: QueueRunner;
  /** Whether the latest claim threw. */
  failing = false;
  readonly #services: WorkerServices;
  readonly #sizer: ClaimSizer;
  readonly #buffer: RunBuffer;
  readonly #suspects: SuspectRunner;
  #open = false;
  #unusedSlots: number;
  #jobsDue = false;
  #suspectsDue = false;
  /** While suspects are being claimed they have the free slots and the gate's next turn, or a backlog would take them all. */
  #startingSuspects = false;
  #suspectAwaitsTurn = false;
  #claiming = false;
  #claimScheduled = false;
  #startScheduled = false;
  #gateTimer: NodeJS.Timeout | undefined;

  constructor(queue: string, task: Task, services: WorkerServices) {
    this.#services = services;
    this.runner = new QueueRunner(queue, task, services, {
      onBreakerClosed: () => this.wake('jobs'),
      onSettled: () => this.#claimSoon(),
    });
    this.#unusedSlots = slotsOf(task);
    this.#sizer = new ClaimSizer(this.#unusedSlots, task.batcher?.size ?? 1);
    this.#buffer = new RunBuffer(() => this.#sizer.reset());
    this.#suspects = new SuspectRunner({
      queue,
      task,
      gate: this.runner.gate,
      isolation: services.isolation,
      freeSlots: () => (this.#open ? this.#freeSlots : 0),
      claim: (request) => this.#claimSuspects(request),
      start: (run) => this.#start(run, performance.now()),
      wake: (at) => (at === undefined ? this.wake('suspect') : this.wakeAt(at, 'suspect')),
    });
  }

  get #freeSlots(): number {
    return this.#unusedSlots - (this.runner.task.batcher?.emptySlots ?? 0);
  }

  /** Whether it has a slot, and knows of no job for it. */
  get idle(): boolean {
    return this.hasFreeSlot && !this.#jobsDue && !this.#claiming && this.#buffer.length === 0;
  }

  get hasFreeSlot(): boolean {
    return this.#open && this.#freeSlots > 0;
  }

  open(): void {
    this.#open = true;
  }

  /** Starts nothing more, and gives back what has not started. */
  close(): void {
    this.#open = false;
    clearTimeout(this.#gateTimer);
    this.#buffer.releaseAll();
  }

  /** Tells the worker that there is something to claim. */
  wake(what: 'jobs' | 'suspect'): void {
    if (what === 'jobs') this.#jobsDue = true;
    else this.#suspectsDue = true;
    this.resume();
  }

  /** `wake` at a gate's turn. A later one is left to a later poll. */
  wakeAt(time: number, what: 'jobs' | 'suspect'): void {
    const waitMs = time - this.runner.task.runtime.store.now();
    if (waitMs > LONGEST_TIMER_MS || !this.#open) return;
    this.#suspectAwaitsTurn ||= what === 'suspect';
    clearTimeout(this.#gateTimer);
    this.#gateTimer = setTimeout(this.#onGateOpen, Math.max(1, waitMs)).unref();
  }

  readonly #onGateOpen = (): void => {
    this.#suspectsDue ||= this.#suspectAwaitsTurn;
    this.#suspectAwaitsTurn = false;
    this.wake('jobs');
  };

  resume(): void {
    this.#startSuspects();
    this.#startSoon();
    this.#claimMore();
  }

  #startSoon(): void {
    if (this.#startScheduled) return;
    this.#startScheduled = true;
    this.#services.inFlight.begin();
    void RESOLVED.then(this.#startNext);
  }

  /** Starts one run, and the next only after that handler is called: it may block for longer than the lease. */
  readonly #startNext = (): void => {
    const { isolation, inFlight } = this.#services;
    this.#startScheduled = false;
    this.#startSuspects();
    if (this.#buffer.length > 0 && this.hasFreeSlot && !this.#startingSuspects && !isolation.holdsBack(this)) {
      const now = performance.now();
      const run = this.#buffer.next(now);
      if (run) {
        this.#start(run, now);
        this.#startSoon();
      }
    }
    inFlight.end();
  };

  #start(run: Run, now: number): void {
    this.runner.start(run, now);
    if (run.startedAt !== null) this.#unusedSlots--;
  }

  #startSuspects(): void {
    if (this.#suspectsDue && !this.#startingSuspects && this.hasFreeSlot) void this.#giveSlotsToSuspects();
  }

  async #giveSlotsToSuspects(): Promise<void> {
    this.#services.inFlight.begin();
    this.#suspectsDue = false;
    this.#startingSuspects = true;
    await this.#suspects.startMore().catch((error) => this.#fail(error));
    this.#startingSuspects = false;
    this.resume();
    this.#services.inFlight.end();
  }

  #claimMore(): void {
    if (!this.#open || !this.#jobsDue || this.#claiming || this.#startingSuspects) return;
    if (this.#services.isolation.holdsBack(this)) return;
    const { payloads } = this.#services;
    const { gate, heldBytes } = this.runner;
    if (!payloads.allowsClaiming(heldBytes)) return;
    const ahead = gate.paced || !payloads.allowsClaimingAhead(heldBytes) ? 0 : this.#sizer.ahead;
    const spare = this.#buffer.length - this.#freeSlots;
    const limit = Math.max(0, -spare) + ahead;
    // With every slot taken, a claim that failed will not be tried again, and must not count against readiness.
    if (limit === 0) this.failing = false;
    if (limit === 0 || spare > ahead || this.#buffer.bytes > CLAIM_BYTES || this.runner.settling > MOST_UNRECORDED)
      return;
    this.#claiming = true;
    this.#jobsDue = false;
    void this.#services.inFlight.during(async () => {
      const runs = await this.#claim({ queue: this.runner.queue, limit, lanes: ORDINARY_LANES }, this.#ended);
      this.#claiming = false;
      this.#jobsDue ||= runs.length > 0;
      this.#buffer.add(runs);
      if (!this.#open) this.#buffer.releaseAll();
      // In a backlog the next claim goes out first, so that the database works on it while these jobs run.
      if (runs.length === limit) this.#claimMore();
      else this.#claimSoon();
      this.#startSoon();
    });
  }

  /** Slots that free up together are filled by one claim. */
  #claimSoon(): void {
    if (this.#claimScheduled || !this.#jobsDue) return;
    this.#claimScheduled = true;
    this.#services.inFlight.begin();
    setImmediate(() => {
      this.#claimScheduled = false;
      this.#claimMore();
      this.#services.inFlight.end();
    });
  }

  async #claim(request: ClaimRequest, onEnded: ClaimOptions['onEnded']): Promise<readonly Run[]> {
    try {
      const { runs, retryAt } = await this.runner.claim(request, { onEnded });
      if (retryAt !== null) this.wakeAt(retryAt, request.lanes === ORDINARY_LANES ? 'jobs' : 'suspect');
      this.failing = false;
      return runs;
    } catch (error) {
      this.#fail(error);
      return [];
    }
  }

  #fail(error: unknown): void {
    if (!this.failing) this.runner.task.runtime.events.report(error);
    this.failing = true;
  }

  readonly #ended = (run: Run, result: Result, onCommitted?: () => void): void => {
    if (run.startedAt === null) this.#jobsDue = true;
    else {
      this.#sizer.observe(performance.now() - run.startedAt);
      this.#unusedSlots++;
      this.#startSoon();
      this.#claimSoon();
    }
    this.runner.settle(run, result, onCommitted);
  };

  async #claimSuspects(request: ClaimRequest): Promise<ClaimedSuspect[]> {
    const { inFlight } = this.#services;
    const onRecorded = new Map<Run, () => void>();
    const runs = await this.#claim(request, (run, result) =>
      this.#ended(run, result, () => {
        // What this wakes must begin before the activity ends, or a round of work would seem to be over.
        inFlight.begin();
        onRecorded.get(run)?.();
        setImmediate(() => inFlight.end());
      }),
    );
    return runs.map((run) => ({ run, recorded: new Promise((resolve) => onRecorded.set(run, resolve)) }));
  }
}
