import { BLAME, LOSSES_BEFORE_ALONE, runsAlone, type Suspect, timeAloneOf } from '../../core/jobs/suspects.ts';
import type { ClaimRequest } from '../../store/queries/jobs/claims.ts';
import { readQueuesWithJobs } from '../../store/queries/jobs/due-jobs.ts';
import { addBlame, clearBlame, countSuspects, requestForSuspects } from '../../store/queries/jobs/suspects.ts';
import type { GateKeeper } from '../flow/gate-keeper.ts';
import { LONGEST_TIMER_MS } from '../wait-group.ts';
import { type Hold, type Isolation, type Starter, SuspectGroup } from './isolation.ts';
import { type Run, slotsOf, type Task } from './run.ts';

/**
 * The pause after a suspect has run alone, as a multiple of the time for which it blocked other jobs. A replay may send
 * thousands of jobs that are known to crash, so its pause is longer.
 */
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
  /** The number of free slots. It is 0 once the worker is closed. */
  freeSlots(): number;
  claim(request: ClaimRequest): Promise<ClaimedSuspect[]>;
  start(run: Run): void;
  /** Tells the worker that there may be a suspect to claim, either now or at the time `at`. */
  wake(at?: number): void;
}

/**
 * Runs one queue's suspects, which are jobs that may have crashed a worker. They run in groups while there are many,
 * and finally one at a time. `core/jobs/suspects.ts` has the rules.
 */
export class SuspectRunner implements Starter {
  readonly #host: Host;
  /** The group for this queue's suspects that have lost only two leases. Other queues do not share it. */
  readonly #ownGroup = new SuspectGroup();
  /** The number of this queue's suspects that are running and started less than one lease period ago. */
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
    const { task, gate, isolation } = this.#host;
    const { store } = task.runtime;
    const suspect = await gate.nextSuspect();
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
      // Yield, so that this job's handler is called before the next job checks its lease. The handler may block the
      // event loop until that lease has expired.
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
   * Resolves when other jobs may start again: when the suspect's outcome is committed, or when `aloneMs` has passed and
   * its blame has been cleared. If `hold` is given, the suspect stays alone after `aloneMs` until another job is
   * waiting.
   */
  async #whileAlone({ run, recorded }: ClaimedSuspect, aloneMs: number, hold: Hold | null): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    const timeIsUp = new Promise((resolve) => {
      timer = setTimeout(resolve, Math.min(aloneMs, LONGEST_TIMER_MS)).unref();
    }).then(() => hold?.blocksOtherJobs);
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
      clearTimeout(timer);
      this.#running--;
      group?.free(1);
      this.#lookForMore();
    };
    const timer = setTimeout(leave, this.#host.task.definition.leaseMs).unref();
    void recorded.then(leave);
    this.#running++;
    this.#host.start(run);
  }

  /** Asks the worker to claim more suspects. While the breaker is open, the dispatcher decides that instead. */
  #lookForMore(): void {
    if (!this.#host.gate.admission().breakerOpen) this.#host.wake();
  }
}
