import { INSIDE, type Reprise } from '../library/reprise.ts';
import { declareSchedule, retireSchedules } from '../schedules/define-schedule.ts';
import type { Settings } from './settings.ts';

/** Makes the file's channels and schedules the installation's, in place of those that an earlier file had. */
export async function declareChannelsAndSchedules(
  reprise: Reprise,
  { file, channels, schedules }: Settings,
): Promise<void> {
  if (file === null) return;
  const { engine, declarations } = reprise[INSIDE];
  for (const [name, settings] of channels) declarations.channel(name, settings, 'file');
  await engine.runtime.store.channels.remove(({ name, source }) => source === 'file' && !channels.has(name));
  for (const [name, options] of schedules) await declareSchedule(engine, name, options, 'file');
  await retireSchedules(engine.runtime, ({ name, source }) => source === 'file' && !schedules.has(name));
}
