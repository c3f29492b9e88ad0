import { checkCounts, load, perSecond, type Trial } from './trial.ts';

/** Jobs a second added by one caller, 1,000 a call. */
export async function measureBulkAdd(trial: Trial): Promise<number> {
  const elapsed = await load(trial);
  await checkCounts(trial, { unfinished: trial.events.length });
  return perSecond(trial.events.length, elapsed);
}
