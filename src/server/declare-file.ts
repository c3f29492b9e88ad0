import { PeriodicTask } from '../core/periodic-task.ts';
import { INSIDE, type Reprise } from '../library/reprise.ts';
import { declareSchedule } from '../schedules/define-schedule.ts';
import { correctSeenTimesStatements } from '../store/queries/schedules/schedule-clock.ts';
import { retireUnseenSchedules, schedulesHeartbeatStatement } from '../store/queries/schedules/schedules.ts';
import type { Settings } from './settings.ts';

const HEARTBEAT_INTERVAL_MS = 5000;

/** A channel or schedule from a file is removed when no server has sent a heartbeat for it for this long. */
const UNSEEN_MS = 60_000;

/**
 * Stores the file's channels and schedules, and removes those that came from an earlier file and are not in this one.
 */
export async function declareFile(reprise: Reprise, settings: Settings): Promise<void> {
  const { engine, declarations } = reprise[INSIDE];
  for (const [name, options] of settings.channels) declarations.channel(name, options, 'file');
  for (const [name, options] of settings.schedules) await declareSchedule(engine, name, options, 'file');
  await writeFileHeartbeat(reprise, settings, { takeOver: true });
}

/**
 * Repeats `writeFileHeartbeat` every few seconds. Servers may have different files, for example during a deploy, so
 * each server marks its own declarations as still in use.
 */
export function startFileHeartbeat(reprise: Reprise, settings: Settings): PeriodicTask {
  const heartbeat = (): Promise<number> => writeFileHeartbeat(reprise, settings).then(() => HEARTBEAT_INTERVAL_MS);
  const periodicTask = new PeriodicTask(heartbeat, reprise[INSIDE].engine.runtime.events.report);
  periodicTask.start({ afterMs: HEARTBEAT_INTERVAL_MS });
  return periodicTask;
}

/**
 * Records that this server's channels and schedules are still in use, and removes those that only stopped servers had
 * in their files.
 */
export async function writeFileHeartbeat(
  reprise: Reprise,
  { file, channels }: Settings,
  { takeOver = false } = {},
): Promise<void> {
  if (file === null) return;
  const { runtime, scheduler } = reprise[INSIDE].engine;
  const { store } = runtime;
  // With `takeOver`, remove the declarations of other files however recent they are. A server that is still running
  // restores its own with its next heartbeat.
  const unseenSince = takeOver ? undefined : store.now() - UNSEEN_MS;
  await store.write([
    schedulesHeartbeatStatement([...scheduler.fromFile], store.now()),
    store.channels.heartbeatStatement(),
  ]);
  // Correct heartbeat times that are in the future because the clock was set back. Otherwise a stopped server's
  // declarations would stay until the clock reached those times.
  await store.write(correctSeenTimesStatements(store.now(), store.now() + UNSEEN_MS));
  await retireUnseenSchedules(store, scheduler.fromFile, unseenSince);
  await store.channels.remove(({ name, source }) => source === 'file' && !channels.has(name), unseenSince);
}
