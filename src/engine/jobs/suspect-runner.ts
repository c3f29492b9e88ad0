import { BLAME, LOSSES_BEFORE_ALONE, runsAlone, type Suspect, timeAloneOf } from '../../core/jobs/suspects.ts';
import type { ClaimRequest } from '../../store/queries/jobs/claims.ts';
import { readQueuesWithJobs } from '../../store/queries/jobs/due-jobs.ts';
import {
  addBlame,
  clearBlame,
  countSuspects,
  readNextSuspect,
  requestForSuspects,
} from '../../store/queries/jobs/suspects.ts';
import type { GateKeeper } from '../flow/gate-keeper.ts';
import { LONGEST_TIMER_MS } from '../wait-group.ts';
import { type Hold, type Isolation, type Starter, SuspectGroup } from './isolation.ts';
import { type Run, slotsOf, type Task } from './run.ts';

/** A replay may send thousands of jobs that are known to crash, each alone, so it leaves most of the time to other work. */
const PAUSE_FACTORS = { recovery: 1, replay: 4 };

/** A suspect that has been claimed. `recorded` resolves when its outcome is committed. */
export interface ClaimedSuspect {
  readonly run: Run;
  readonly recorded: Promise<void>;
}

/** What a queue's worker does for its suspects. */
interface Host {
  readonly queue: string;
  readonly task: Task;
  readonly gate: GateKeeper;
  readonly isolation: Isolation;
  /** None once the worker is closed. */
  freeSlots(): number;
  claim(request: ClaimRequest): Promise<ClaimedSuspect[]>;
  start(run: Run): void;
  /** Tells the worker that there may be a suspect to claim, now or at a gate's next turn. */
  wake(at?: number): void;
}

/** Runs one queue's suspects: in groups while there are many, and in the end alone. */
export class SuspectRunner implements Starter {
  readonly #host: Host;
  /** The group for its suspects that have lost only two leases. It shares this with no other queue. */
  readonly #ownGroup = new SuspectGroup();
  /** Its suspects that have started, and have neither ended nor run for a whole lease. */
  #running = 0;

  constructor(host: Host) {
    this.#host = host;
    this.#ownGroup.jobs = slotsOf(host.task);
  }

  resume(): void {
    this.#host.wake();
  }

  /** Starts as many suspects as may run now. The worker must start no other job until this resolves. */
  async startMore(): Promise<void> {
    const { queue, task, isolation } = this.#host;
    const { store } = task.runtime;
    const suspect = await readNextSuspect(store, queue);
    if (!suspect) return;
    if (suspect.losses < LOSSES_BEFORE_ALONE) return this.#startInGroup(suspect, this.#ownGroup);
    const group = isolation.groupFor(suspect.losses);
    if (!suspect.isKnownToCrash)
      group.jobs = Math.max(group.jobs, await countSuspects(store, await readQueuesWithJobs(store), suspect.losses));
    if (!runsAlone(suspect, group.jobs)) await this.#startInGroup(suspect, group);
    else if (this.#running === 0) await this.#startAlone(suspect);
  }

  async #startInGroup(suspect: Suspect, group: SuspectGroup): Promise<void> {
    const { queue, isolation, claim, freeSlots } = this.#host;
    if (freeSlots() <= 0 || isolation.holdsBack(this)) return;
    let unused = group.take(freeSlots(), this);
    const claimed = unused > 0 ? await claim(requestForSuspects(queue, suspect, unused)) : [];
    for (const each of claimed) {
      if (freeSlots() > 0 && !isolation.holdsBack(this)) {
        unused--;
        this.#start(each, group);
      } else each.run.release();
      // The handler is called before the next job checks its lease, as it may block for longer than that lasts.
      await undefined;
    }
    group.free(unused);
    if (claimed.length > 0) this.#lookForMore();
  }

  async #startAlone(suspect: Suspect): Promise<void> {
    const { queue, task, gate, isolation, claim, freeSlots, wake } = this.#host;
    const { store, events } = task.runtime;
    const { jobAt, replayAt } = gate.admission();
    const nextAllowedAt = suspect.isSingleReplay ? replayAt : jobAt;
    if (nextAllowedAt > store.now()) return wake(nextAllowedAt);
    const hold = isolation.hold(this);
    if (!hold) return;
    const { settleMs, aloneMs, besideOthersMs } = timeAloneOf(suspect, task.definition.leaseMs);
    const endHold = (): void => hold.end(PAUSE_FACTORS[suspect.isKnownToCrash ? 'replay' : 'recovery']);
    let claimed: ClaimedSuspect | undefined;
    let watched: Promise<void> | undefined;
    try {
      // Wait for the other handlers before claiming. If one of them crashed the process, this job would lose a lease.
      const isAlone = await isolation.handlers.idle(settleMs);
      if (freeSlots() > 0) [claimed] = await claim(requestForSuspects(queue, suspect, 1));
      if (!claimed) return;
      await addBlame(store, claimed.run.job, isAlone ? BLAME.alone : BLAME.besideOlderHandlers);
      if (freeSlots() <= 0) return;
      this.#start(claimed);
      const alone = isAlone
        ? this.#whileAlone(claimed, aloneMs, hold)
        : this.#whileAlone(claimed, besideOthersMs, null);
      watched = alone.catch(events.report);
    } finally {
      claimed?.run.release();
      if (watched) void watched.then(endHold);
      else endHold();
    }
  }

  /**
   * Resolves when other jobs may start again: when the suspect's outcome is committed, or when its time alone is over
   * and a crash would no longer be blamed on it. Given the `hold`, that time lasts until some other job is waiting.
   */
  async #whileAlone({ run, recorded }: ClaimedSuspect, aloneMs: number, hold: Hold | null): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    const timeIsUp = new Promise((resolve) => {
      timer = setTimeout(resolve, Math.min(aloneMs, LONGEST_TIMER_MS)).unref();
    }).then(() => hold?.inTheWay);
    const isOver = await Promise.race([recorded.then(() => true), timeIsUp.then(() => false)]);
    clearTimeout(timer);
    if (!isOver) await clearBlame(this.#host.task.runtime.store, run.job);
  }

  /**
   * A suspect leaves the group when its outcome is committed, since until then a crash would count against it. One that
   * runs for longer than a lease also leaves, so that it cannot keep the others waiting.
   */
  #start({ run, recorded }: ClaimedSuspect, group?: SuspectGroup): void {
    let hasLeft = false;
    const leave = (): void => {
      if (hasLeft) return;
      hasLeft = true;
      clearTimeout(patience);
      this.#running--;
      group?.free(1);
      this.#lookForMore();
    };
    const patience = setTimeout(leave, this.#host.task.definition.leaseMs).unref();
    void recorded.then(leave);
    this.#running++;
    this.#host.start(run);
  }

  /** Behind an open breaker, the dispatcher says whether a suspect is the best probe. */
  #lookForMore(): void {
    if (!this.#host.gate.admission().breakerOpen) this.#host.wake();
  }
}
