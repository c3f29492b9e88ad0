import { Routine } from '../core/routine.ts';
import { INSIDE, type Reprise } from '../library/reprise.ts';
import { declareSchedule } from '../schedules/define-schedule.ts';
import { retireUnseenSchedules, vouchForSchedules } from '../store/queries/schedules.ts';
import type { Settings } from './settings.ts';

const ROUND_MS = 5000;

/** What no server has vouched for in this time is in no running server's file. */
const UNSEEN_MS = 60_000;

/** Makes the file's channels and schedules the installation's, in place of those that an earlier file had. */
export async function declareFile(reprise: Reprise, settings: Settings): Promise<void> {
  const { engine, declarations } = reprise[INSIDE];
  for (const [name, options] of settings.channels) declarations.channel(name, options, 'file');
  for (const [name, options] of settings.schedules) await declareSchedule(engine, name, options, 'file');
  await vouchForFile(reprise, settings, -Infinity);
}

/** Servers may have different files, as during a deploy. Each keeps its own declarations alive, and clears the dead. */
export function keepVouching(reprise: Reprise, settings: Settings): Routine {
  const round = (): Promise<number> => vouchForFile(reprise, settings).then(() => ROUND_MS);
  const routine = new Routine(round, reprise[INSIDE].engine.runtime.events.report);
  routine.start({ afterMs: ROUND_MS });
  return routine;
}

export async function vouchForFile(
  reprise: Reprise,
  { file, channels }: Settings,
  unseenMs = UNSEEN_MS,
): Promise<void> {
  if (file === null) return;
  const { runtime, scheduler } = reprise[INSIDE].engine;
  const { store } = runtime;
  const since = Math.min(store.now() - unseenMs, Number.MAX_SAFE_INTEGER);
  await vouchForSchedules(store, [...scheduler.fromFile]);
  await store.channels.vouch();
  await retireUnseenSchedules(store, scheduler.fromFile, since);
  await store.channels.remove(({ name, source }) => source === 'file' && !channels.has(name), since);
}
