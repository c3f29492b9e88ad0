import type { Result } from '../core/decide-outcome.ts';
import type { QueueDefinition } from '../core/queue-definition.ts';
import { CLAIM_BYTES, type ClaimRequest, newLease } from '../store/queries/claims.ts';
import { ORDINARY_LANES } from '../store/queries/lanes.ts';
import type { Activity } from './activity.ts';
import { ClaimSizer, MOST_AHEAD } from './claim-sizer.ts';
import { POLL_MS } from './dispatcher.ts';
import { GateKeeper } from './gate-keeper.ts';
import type { Isolation } from './isolation.ts';
import type { Claim, LeaseKeeper } from './lease-keeper.ts';
import type { PayloadBudget } from './payload-budget.ts';
import type { Recorder, Recording } from './recorder.ts';
import { Run, slotsOf, type Task } from './run.ts';
import { RunBuffer } from './run-buffer.ts';
import { type ClaimedSuspect, SuspectRunner } from './suspect-runner.ts';

/** What the workers of one process share. */
export interface Crew {
  readonly recorder: Recorder;
  readonly leases: LeaseKeeper;
  readonly isolation: Isolation;
  readonly payloads: PayloadBudget;
  /** Claims in flight, and claimed jobs whose outcome is not yet committed. */
  readonly activity: Activity;
}

/** Outcomes that may wait for the database before claiming pauses. */
const MOST_UNRECORDED = 3 * MOST_AHEAD;

const RESOLVED = Promise.resolve();

/** Claims one queue's jobs and keeps its slots full. */
export class QueueWorker {
  readonly queue: string;
  readonly definition: QueueDefinition;
  /** Whether the latest claim threw. */
  failing = false;
  readonly gate: GateKeeper;
  readonly #task: Task;
  readonly #crew: Crew;
  readonly #sizer: ClaimSizer;
  readonly #buffer: RunBuffer;
  readonly #suspects: SuspectRunner;
  #open = false;
  #unusedSlots: number;
  #unrecorded = 0;
  /** Claimed jobs whose outcome is not yet committed. */
  #held = 0;
  #jobsDue = false;
  #suspectsDue = false;
  /** While suspects are being claimed they have the free slots and the gate's next turn, or a backlog would take them all. */
  #startingSuspects = false;
  #suspectAwaitsTurn = false;
  #claiming = false;
  #claimScheduled = false;
  #startScheduled = false;
  #gateTimer: NodeJS.Timeout | undefined;

  constructor(queue: string, task: Task, crew: Crew) {
    this.queue = queue;
    this.definition = task.definition;
    this.#task = task;
    this.#crew = crew;
    this.gate = new GateKeeper(task.runtime, queue, task.definition, crew.activity, () => this.wake('jobs'));
    this.#unusedSlots = slotsOf(task);
    this.#sizer = new ClaimSizer(this.#unusedSlots, task.batcher?.size ?? 1);
    this.#buffer = new RunBuffer(() => this.#sizer.reset());
    this.#suspects = new SuspectRunner({
      queue,
      task,
      gate: this.gate,
      isolation: crew.isolation,
      freeSlots: () => (this.#open ? this.#freeSlots : 0),
      claim: (request) => this.#claimSuspects(request),
      start: (run) => this.#start(run, performance.now()),
      wake: (at) => (at === undefined ? this.wake('suspect') : this.wakeAt(at, 'suspect')),
    });
  }

  get #freeSlots(): number {
    return this.#unusedSlots - (this.#task.batcher?.emptySlots ?? 0);
  }

  get task(): Task {
    return this.#task;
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
    const waitMs = time - this.#task.runtime.store.now();
    if (waitMs > 2 * POLL_MS || !this.#open) return;
    this.#suspectAwaitsTurn ||= what === 'suspect';
    clearTimeout(this.#gateTimer);
    this.#gateTimer = setTimeout(this.#takeTurn, Math.max(1, waitMs)).unref();
  }

  readonly #takeTurn = (): void => {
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
    this.#crew.activity.begin();
    void RESOLVED.then(this.#startNext);
  }

  /** Starts one run, and the next only after that handler is called: it may block for longer than the lease. */
  readonly #startNext = (): void => {
    const { isolation, activity } = this.#crew;
    this.#startScheduled = false;
    this.#startSuspects();
    if (this.#buffer.length > 0 && this.hasFreeSlot && !this.#startingSuspects && !isolation.holdsBack(this)) {
      const now = performance.now();
      const run = this.#buffer.next(now);
      if (run && this.gate.admits(run.job)) this.#start(run, now);
      else run?.release();
      if (run) this.#startSoon();
    }
    activity.end();
  };

  #start(run: Run, now: number): void {
    this.#unusedSlots--;
    this.#crew.isolation.handlers.begin();
    run.start(now);
  }

  #startSuspects(): void {
    if (this.#suspectsDue && !this.#startingSuspects && this.hasFreeSlot) void this.#giveSlotsToSuspects();
  }

  async #giveSlotsToSuspects(): Promise<void> {
    this.#crew.activity.begin();
    this.#suspectsDue = false;
    this.#startingSuspects = true;
    await this.#suspects.startMore().catch((error) => this.#fail(error));
    this.#startingSuspects = false;
    this.resume();
    this.#crew.activity.end();
  }

  #claimMore(): void {
    if (!this.#open || !this.#jobsDue || this.#claiming || this.#startingSuspects) return;
    if (this.#crew.isolation.holdsBack(this)) return;
    const { payloads } = this.#crew;
    if (payloads.isFull && this.#held > 0) return;
    const ahead = this.gate.paced || !payloads.allowsClaimingAhead ? 0 : this.#sizer.ahead;
    const spare = this.#buffer.length - this.#freeSlots;
    const limit = Math.max(0, -spare) + ahead;
    // With every slot taken, a claim that failed will not be tried again, and must not count against readiness.
    if (limit === 0) this.failing = false;
    if (limit === 0 || spare > ahead || this.#buffer.bytes > CLAIM_BYTES || this.#unrecorded > MOST_UNRECORDED) return;
    this.#claiming = true;
    this.#jobsDue = false;
    void this.#crew.activity.during(async () => {
      const runs = await this.#claim({ queue: this.queue, limit, lanes: ORDINARY_LANES }, this.#ended);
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
    this.#crew.activity.begin();
    setImmediate(() => {
      this.#claimScheduled = false;
      this.#claimMore();
      this.#crew.activity.end();
    });
  }

  async #claim(request: ClaimRequest, report: (run: Run, result: Result) => void): Promise<readonly Run[]> {
    const { store } = this.#task.runtime;
    const { leaseMs } = this.definition;
    const lease = newLease(store, leaseMs);
    try {
      const { jobs, retryAt } = await this.#crew.payloads.claim((maxBytes) =>
        this.gate.claim(lease, { ...request, maxBytes }),
      );
      if (retryAt !== null) this.wakeAt(retryAt, request.lanes === ORDINARY_LANES ? 'jobs' : 'suspect');
      this.failing = false;
      const claim: Claim = { ...lease, leaseMs, runs: [], open: jobs.length, watched: false };
      claim.runs = jobs.map((job) => new Run(job, claim, this.#task, report));
      this.#held += jobs.length;
      this.#crew.activity.begin(jobs.length);
      if (jobs.length > 0) this.#crew.leases.keep(claim);
      return claim.runs;
    } catch (error) {
      this.#fail(error);
      return [];
    }
  }

  #fail(error: unknown): void {
    if (!this.failing) this.#task.runtime.events.report(error);
    this.failing = true;
  }

  readonly #ended = (run: Run, result: Result, done: Recording['done'] = this.#recorded): void => {
    if (run.startedAt === null) this.#jobsDue = true;
    else {
      this.#sizer.observe(performance.now() - run.startedAt);
      this.#unusedSlots++;
      this.#crew.isolation.handlers.end();
      this.#startSoon();
      this.#claimSoon();
    }
    this.#record(run, result, done);
  };

  #record({ job }: Run, result: Result, done: Recording['done']): void {
    this.#unrecorded++;
    this.#task.batcher?.leave(job.id);
    this.gate.observe(job, result);
    this.#crew.recorder.record({
      claimed: job,
      payload: job.payload,
      extras: job.extras,
      result,
      definition: this.definition,
      isFreeProbe: this.gate.isFreeProbe(job, result),
      done,
    });
  }

  readonly #recorded = ({ claimed, payload }: Recording): void => {
    this.#unrecorded--;
    this.#held--;
    this.#crew.payloads.free(payload);
    this.#crew.leases.forget(claimed.token);
    this.#claimSoon();
    this.#crew.activity.end();
  };

  async #claimSuspects(request: ClaimRequest): Promise<ClaimedSuspect[]> {
    const onRecorded = new Map<Run, () => void>();
    const runs = await this.#claim(request, (run, result) =>
      this.#ended(run, result, (recording) => {
        // What this wakes must begin before the activity ends, or a round of work would seem to be over.
        this.#crew.activity.begin();
        this.#recorded(recording);
        onRecorded.get(run)?.();
        setImmediate(() => this.#crew.activity.end());
      }),
    );
    return runs.map((run) => ({ run, recorded: new Promise((resolve) => onRecorded.set(run, resolve)) }));
  }
}
