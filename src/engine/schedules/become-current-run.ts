import { Snooze } from '../../core/jobs/handler-signals.ts';
import { readSchedules, saveScheduleStatement } from '../../store/queries/schedules/schedules.ts';
import { retryOnConflict } from '../../store/retry-on-conflict.ts';
import type { Runtime } from '../runtime.ts';

/** How long a waiting run is snoozed. It is woken earlier when a replay of the same schedule ends. */
const WAIT_MS = 2000;

/**
 * Lets an attempt of a scheduled run start, or snoozes it while another run of its schedule is unfinished. So a replay
 * of an old run, however it was asked for, never overlaps another.
 */
export async function becomeCurrentRun({ store, events }: Runtime, name: string, jobId: number): Promise<void> {
  const taken = await retryOnConflict(async () => {
    const [schedule] = await readSchedules(store, [name]);
    if (!schedule) return true;
    if (schedule.unfinishedQueue !== null && schedule.currentJobId !== jobId) return false;
    // Write even if this job is already the current run. Another run may have read it as finished just before it was
    // replayed, and the new version makes that run's write fail.
    await store.write([saveScheduleStatement({ ...schedule, currentJobId: jobId })]);
    return true;
  }).catch(events.report);
  if (!taken) throw new Snooze(WAIT_MS);
}
