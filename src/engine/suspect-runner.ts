import { BLAME, planSuspect, type Suspect } from '../core/suspects.ts';
import type { ClaimRequest } from '../store/queries/claims.ts';
import { addBlame, clearBlame, readNextSuspect, requestForSuspects } from '../store/queries/suspects.ts';
import { LONGEST_TIMER_MS } from './activity.ts';
import type { GateKeeper } from './gate-keeper.ts';
import type { Hold, Isolation, Starter } from './isolation.ts';
import { type Run, slotsOf, type Task } from './run.ts';

/** How long the other handlers get to finish before a suspect runs alone. */
const SETTLE_DOWN_MS = 2000;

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
  /** The suspects that count towards the size of the group. */
  #inGroup = 0;

  constructor(host: Host) {
    this.#host = host;
  }

  resume(): void {
    this.#host.wake();
  }

  /** Starts as many suspects as may run now. The worker must start no other job until this resolves. */
  async startMore(): Promise<void> {
    const { queue, task, isolation, freeSlots } = this.#host;
    const next = await readNextSuspect(task.runtime.store, queue);
    if (!next) return;
    const suspect = { ...next, isLast: next.isLast && this.#inGroup === 0 };
    const { atOnce, aloneMs } = planSuspect(suspect, slotsOf(task), task.definition.leaseMs);
    const room = Math.min(atOnce - this.#inGroup, freeSlots());
    if (room <= 0) return;
    if (aloneMs !== null) await this.#startAlone(suspect, aloneMs);
    else if (!isolation.holdsBack(this)) await this.#startGroup(requestForSuspects(queue, suspect, room));
  }

  async #startGroup(request: ClaimRequest): Promise<void> {
    const { isolation, claim, freeSlots } = this.#host;
    const claimed = await claim(request);
    for (const suspect of claimed) {
      if (freeSlots() > 0 && !isolation.holdsBack(this)) this.#start(suspect);
      else suspect.run.release();
      // The handler is called before the next job checks its lease, as it may block for longer than that lasts.
      await undefined;
    }
    if (claimed.length > 0) this.#lookForMore();
  }

  async #startAlone(suspect: Suspect, aloneMs: number): Promise<void> {
    const { queue, task, gate, isolation, claim, freeSlots, wake } = this.#host;
    const { store, events } = task.runtime;
    const { jobAt, replayAt } = gate.passage();
    const turnAt = suspect.isSingleReplay ? replayAt : jobAt;
    if (turnAt > store.now()) return wake(turnAt);
    const hold = isolation.hold(this);
    if (!hold) return;
    let claimed: ClaimedSuspect | undefined;
    let watched: Promise<void> | undefined;
    try {
      // Wait for the other handlers before claiming. If one of them crashed the process, this job would lose a lease.
      const isAlone = await isolation.handlers.idle(SETTLE_DOWN_MS);
      if (freeSlots() > 0) [claimed] = await claim(requestForSuspects(queue, suspect, 1));
      if (!claimed) return;
      await addBlame(store, claimed.run.job, isAlone ? BLAME.alone : BLAME.besideOlderHandlers);
      if (freeSlots() <= 0) return;
      this.#start(claimed);
      watched = this.#whileAlone(claimed, aloneMs, isAlone ? hold : null).catch(events.report);
    } finally {
      claimed?.run.release();
      if (watched) void watched.then(hold.end);
      else hold.end();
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
  #start({ run, recorded }: ClaimedSuspect): void {
    let hasLeft = false;
    const leave = (): void => {
      if (hasLeft) return;
      hasLeft = true;
      clearTimeout(patience);
      this.#inGroup--;
      this.#lookForMore();
    };
    const patience = setTimeout(leave, this.#host.task.definition.leaseMs).unref();
    void recorded.then(leave);
    this.#inGroup++;
    this.#host.start(run);
  }

  /** Behind an open breaker, the dispatcher says whether a suspect is the best probe. */
  #lookForMore(): void {
    if (!this.#host.gate.passage().breakerOpen) this.#host.wake();
  }
}
