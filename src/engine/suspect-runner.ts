import { LAST_CHANCE } from '../core/job-state.ts';
import type { ClaimRequest } from '../store/queries/claims.ts';
import { readNextSuspect, type Suspect } from '../store/queries/due-jobs.ts';
import { SUSPECT_LANE } from '../store/queries/lanes.ts';
import type { GateKeeper } from './gate-keeper.ts';
import type { Place } from './isolation.ts';
import type { Run, Task } from './run.ts';

/** What a queue's worker does for its suspects. */
interface Host {
  readonly queue: string;
  readonly task: Task;
  readonly gate: GateKeeper;
  isOpen(): boolean;
  /** Claims one job, and calls `onRecorded` once its outcome is committed. */
  claim(request: ClaimRequest, onRecorded: () => void): Promise<Run | undefined>;
}

/** Runs one queue's jobs that have lost a lease, one at a time. */
export class SuspectRunner {
  /** Whether there may be one to claim. */
  due = false;
  /** Whether one is about to be claimed. It takes the gate's next turn, or a backlog would take them all. */
  seeking = false;
  readonly #host: Host;

  constructor(host: Host) {
    this.#host = host;
  }

  /** Resolves when the outcome is committed. If the next started sooner, its crash would count against this one. */
  async runNext(place: Place): Promise<void> {
    const { queue, task, isOpen } = this.#host;
    this.due = false;
    this.seeking = true;
    try {
      // The quiet comes before the claim: another job's crash must not find a last chance under lease.
      const suspect = await readNextSuspect(task.runtime.store, queue);
      const quiet = suspect !== null && suspect.losses >= LAST_CHANCE;
      if (quiet) await place.hush(task.definition.leaseMs);
      if (suspect && isOpen()) await this.#run(suspect, quiet, place);
    } finally {
      this.seeking = false;
    }
  }

  async #run({ id, isSingleReplay }: Suspect, quiet: boolean, place: Place): Promise<void> {
    const { queue, task, gate, isOpen, claim } = this.#host;
    let onRecorded = (): void => {};
    const recorded = new Promise<void>((resolve) => {
      onRecorded = resolve;
    });
    const request = { queue, limit: 1, lanes: [SUSPECT_LANE], onlyId: isSingleReplay ? id : undefined };
    const run = await claim(request, onRecorded);
    if (!run) return;
    this.seeking = false;
    // Behind an open breaker, the dispatcher says whether the next may go.
    this.due = !gate.passage().breakerOpen;
    // Another process may have taken the suspect that was looked at.
    const needsQuiet = !quiet && run.job.losses >= LAST_CHANCE;
    // One that runs long lets the next begin. A crash then counts against both, but a last chance is never shared.
    const patience = quiet ? undefined : setTimeout(place.leave, task.definition.leaseMs);
    if (isOpen() && !needsQuiet) run.start(performance.now());
    else run.release();
    await recorded;
    clearTimeout(patience);
  }
}
