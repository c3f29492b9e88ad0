import type { Room } from '../../core/groups/plan-claim.ts';
import type { Result } from '../../core/jobs/decide-outcome.ts';
import { CLAIM_BYTES, type ClaimRequest } from '../../store/queries/jobs/claims.ts';
import { ORDINARY_LANES } from '../../store/queries/jobs/lanes.ts';
import { GroupBuffer } from '../groups/group-buffer.ts';
import { ClaimSizer, MOST_AHEAD } from './claim-sizer.ts';
import { type ClaimOptions, QueueRunner } from './queue-runner.ts';
import { type Run, slotsOf, type Task } from './run.ts';
import { RunBuffer } from './run-buffer.ts';
import { type ClaimedSuspect, SuspectRunner } from './suspect-runner.ts';
import type { WorkerServices } from './worker-services.ts';

/**
 * A worker sets a timer only for a wait up to this long. For a longer wait, the dispatcher polls again before it ends.
 */
const LONGEST_GATE_WAIT_MS = 400;

/** The worker stops claiming while more than this many outcomes are waiting to be written. */
const MOST_UNRECORDED = 3 * MOST_AHEAD;

const RESOLVED = Promise.resolve();

/** Keeps one queue's slots full: it decides when the queue's runner claims, how many jobs, and when each starts. */
export class QueueWorker {
  readonly runner: QueueRunner;
  /** Whether the latest claim threw. */
  failing = false;
  readonly #services: WorkerServices;
  readonly #sizer: ClaimSizer;
  readonly #buffer: RunBuffer | GroupBuffer;
  /** The same as `#buffer`, if the queue has groups. */
  readonly #groupBuffer: GroupBuffer | null;
  readonly #suspects: SuspectRunner;
  #open = false;
  #unusedSlots: number;
  #jobsDue = false;
  #suspectsDue = false;
  /**
   * While this is set, no ordinary job is claimed or started. Otherwise a backlog would use every free slot and all of
   * the rate limit, and the suspects would never run.
   */
  #startingSuspects = false;
  #suspectWaitsForGate = false;
  #claiming = false;
  #claimScheduled = false;
  #startScheduled = false;
  #gateTimer: NodeJS.Timeout | undefined;
  /** When that timer fires, on the database's clock. */
  #gateTimerAt = Infinity;

  constructor(queue: string, task: Task, services: WorkerServices) {
    this.#services = services;
    this.runner = new QueueRunner(queue, task, services, {
      onBreakerClosed: () => this.wake('jobs'),
      onSettled: () => (this.runner.gate.limitsRunning ? this.#onGateOpen() : this.#claimSoon()),
    });
    this.#unusedSlots = slotsOf(task);
    this.#sizer = new ClaimSizer(this.#unusedSlots, task.batcher?.size ?? 1);
    const onStale = (): void => this.#sizer.reset();
    const { groups, concurrency } = task.definition;
    this.#groupBuffer = groups && new GroupBuffer(concurrency, task.batcher?.size ?? 1, onStale);
    this.#buffer = this.#groupBuffer ?? new RunBuffer(onStale);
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

  /** Whether the worker has a free slot and knows of no job to run in it. */
  get idle(): boolean {
    return this.hasFreeSlot && !this.#jobsDue && !this.#claiming && this.#buffer.length === 0;
  }

  get hasFreeSlot(): boolean {
    return this.#open && this.#freeSlots > 0;
  }

  open(): void {
    this.#open = true;
  }

  /** Stops starting jobs, and puts the claimed jobs that have not started back in the queue. */
  close(): void {
    this.#open = false;
    clearTimeout(this.#gateTimer);
    this.#gateTimerAt = Infinity;
    this.#buffer.releaseAll();
  }

  /** Tells the worker that there is something to claim. */
  wake(what: 'jobs' | 'suspect'): void {
    if (what === 'jobs') this.#jobsDue = true;
    else this.#suspectsDue = true;
    this.resume();
  }

  /**
   * Calls `wake` at `time`, when the rate limit or the breaker allows a job. If that is too far away, a later poll does
   * it.
   */
  wakeAt(time: number, what: 'jobs' | 'suspect'): void {
    const waitMs = time - this.runner.task.runtime.store.now();
    const isSoon = waitMs <= LONGEST_GATE_WAIT_MS;
    // A suspect that waits for a running job to end gets its slot before other jobs do.
    this.#suspectWaitsForGate ||= what === 'suspect' && (isSoon || this.runner.gate.limitsRunning);
    if (!isSoon || !this.#open || time >= this.#gateTimerAt) return;
    clearTimeout(this.#gateTimer);
    this.#gateTimerAt = time;
    this.#gateTimer = setTimeout(this.#onGateTimer, Math.max(1, waitMs)).unref();
  }

  readonly #onGateTimer = (): void => {
    this.#gateTimerAt = Infinity;
    this.#onGateOpen();
  };

  readonly #onGateOpen = (): void => {
    this.#suspectsDue ||= this.#suspectWaitsForGate;
    this.#suspectWaitsForGate = false;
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

  /**
   * Starts one job. The next job starts only after this job's handler has been called, because the handler may block
   * the event loop until the next job's lease has expired.
   */
  readonly #startNext = (): void => {
    const { isolation, inFlight } = this.#services;
    this.#startScheduled = false;
    this.#startSuspects();
    if (this.#buffer.length > 0 && this.hasFreeSlot && !this.#startingSuspects && !isolation.holdsBack(this)) {
      const now = performance.now();
      const run = this.#buffer.next(now, this.#freeSlots);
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
    const groupBuffer = this.#groupBuffer;
    // The jobs of busy groups may be waiting while slots are free, and those slots are for other groups.
    const unfilled = groupBuffer ? groupBuffer.unfilled(this.#freeSlots) : Math.max(0, -spare);
    const wantedAhead = spare > ahead || this.#buffer.bytes > CLAIM_BYTES ? 0 : ahead;
    const limit = unfilled + wantedAhead;
    // When all slots are taken, a failed claim is not repeated, so it must not keep the readiness check failing.
    if (unfilled + ahead === 0) this.failing = false;
    if (limit === 0 || this.runner.settling > MOST_UNRECORDED) return;
    this.#claiming = true;
    this.#jobsDue = false;
    void this.#services.inFlight.during(async () => {
      const room = groupBuffer ? (): Room => groupBuffer.room(this.#freeSlots, wantedAhead) : undefined;
      const request = { queue: this.runner.queue, limit, lanes: ORDINARY_LANES };
      const runs = await this.#claim(request, { onEnded: this.#ended, room });
      this.#claiming = false;
      this.#jobsDue ||= runs.length > 0;
      this.#buffer.add(runs);
      if (!this.#open) this.#buffer.releaseAll();
      // A claim that is nearly full suggests a backlog. The next claim is then sent first, so that the database handles
      // it while these jobs run.
      if (runs.length >= 0.75 * limit) this.#claimMore();
      else this.#claimSoon();
      this.#startSoon();
    });
  }

  /**
   * Claims in the next iteration of the event loop, so that one claim fills all the slots that become free together.
   */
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

  async #claim(request: ClaimRequest, options: ClaimOptions): Promise<readonly Run[]> {
    try {
      const { runs, retryAt } = await this.runner.claim(request, options);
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
    this.#groupBuffer?.remove(run, performance.now());
    // A claim may have left a group's jobs behind because the group had its share of the slots.
    if (run.startedAt === null || this.#groupBuffer) this.#jobsDue = true;
    if (run.startedAt !== null) {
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
    const onEnded: ClaimOptions['onEnded'] = (run, result) =>
      this.#ended(run, result, () => {
        // Keep `inFlight` above zero until the work that this callback wakes has begun. Otherwise `runDueWork` would
        // see nothing in flight and return too early.
        inFlight.begin();
        onRecorded.get(run)?.();
        setImmediate(() => inFlight.end());
      });
    const runs = await this.#claim(request, { onEnded });
    for (const run of runs) this.#groupBuffer?.countAsRunning(run);
    return runs.map((run) => ({ run, recorded: new Promise((resolve) => onRecorded.set(run, resolve)) }));
  }
}
