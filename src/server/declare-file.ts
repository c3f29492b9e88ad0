import { PeriodicTask } from '../core/periodic-task.ts';
import { INSIDE, type Reprise } from '../library/reprise.ts';
import { declareSchedule } from '../schedules/define-schedule.ts';
import { correctSeenTimesStatements } from '../store/queries/schedules/schedule-clock.ts';
import { retireUnseenSchedules, schedulesHeartbeatStatement } from '../store/queries/schedules/schedules.ts';
import type { Settings } from './settings.ts';

const ROUND_MS = 5000;

/** What no server has vouched for in this time is in no running server's file. */
const UNSEEN_MS = 60_000;

/** Makes the file's channels and schedules the installation's, in place of those that an earlier file had. */
export async function declareFile(reprise: Reprise, settings: Settings): Promise<void> {
  const { engine, declarations } = reprise[INSIDE];
  for (const [name, options] of settings.channels) declarations.channel(name, options, 'file');
  for (const [name, options] of settings.schedules) await declareSchedule(engine, name, options, 'file');
  await writeFileHeartbeat(reprise, settings, { takeOver: true });
}

/** Servers may have different files, as during a deploy. Each keeps its own declarations alive, and clears the dead. */
export function startFileHeartbeat(reprise: Reprise, settings: Settings): PeriodicTask {
  const round = (): Promise<number> => writeFileHeartbeat(reprise, settings).then(() => ROUND_MS);
  const periodicTask = new PeriodicTask(round, reprise[INSIDE].engine.runtime.events.report);
  periodicTask.start({ afterMs: ROUND_MS });
  return periodicTask;
}

/** Says that this server's file is still in use, and clears what only the files of stopped servers had. */
export async function writeFileHeartbeat(
  reprise: Reprise,
  { file, channels }: Settings,
  { takeOver = false } = {},
): Promise<void> {
  if (file === null) return;
  const { runtime, scheduler } = reprise[INSIDE].engine;
  const { store } = runtime;
  // A takeover clears what other files have too. A server that is still running brings its own back.
  const unseenSince = takeOver ? undefined : store.now() - UNSEEN_MS;
  await store.write([
    schedulesHeartbeatStatement([...scheduler.fromFile], store.now()),
    store.channels.heartbeatStatement(),
  ]);
  // After the clock has been set back, what a stopped server had would otherwise stay until the clock caught up.
  await store.write(correctSeenTimesStatements(store.now(), store.now() + UNSEEN_MS));
  await retireUnseenSchedules(store, scheduler.fromFile, unseenSince);
  await store.channels.remove(({ name, source }) => source === 'file' && !channels.has(name), unseenSince);
}
