import { type JobState, NO_LEASE } from '../../core/jobs/job-state.ts';
import { readEntryStates } from '../../store/queries/jobs/job-states.ts';
import { readEarliestHeld } from '../../store/queries/order/replay-order.ts';
import type { StoredReplay } from '../../store/queries/replays/replays.ts';
import type { Store } from '../../store/store.ts';

/** The entries to release for the chosen ids. All of them are still waiting in the replay. */
export async function readToRelease(store: Store, replay: StoredReplay, ids: readonly number[]): Promise<JobState[]> {
  const jobs = await inKeyOrder(store, replay, await readInReplay(store, replay.id, ids));
  return jobs.filter(({ dueAt }) => dueAt === null);
}

/** Replaces the chosen entries that have an order key with the earliest entries of the same keys. */
async function inKeyOrder(store: Store, replay: StoredReplay, chosen: JobState[]): Promise<JobState[]> {
  const ordered = chosen.filter(({ orderKey }) => orderKey !== null);
  if (ordered.length === 0) return chosen;
  const unordered = chosen.filter(({ orderKey }) => orderKey === null);
  // An earlier entry of a key may not have joined the replay yet.
  if (replay.filling) return unordered;
  const halted = replay.progressByCause.filter(({ verdict }) => verdict === 'halted');
  const earliest = await readInReplay(store, replay.id, await readEarliestHeld(store, replay.id, ordered));
  return [
    ...unordered,
    ...earliest.filter((job) => !halted.some(({ queue, causeId }) => queue === job.queue && causeId === job.causeId)),
  ];
}

/** Reads the jobs with these ids, and returns the ones that are still in the replay and are not running. */
export async function readInReplay(store: Store, replayId: number, ids: readonly number[]): Promise<JobState[]> {
  const jobs = [...(await readEntryStates(store, ids)).values()];
  return jobs.filter((job) => job.status === 'retrying' && job.replayId === replayId && job.token === NO_LEASE);
}
