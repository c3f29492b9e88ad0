import { callTogether } from '../call-together.ts';
import { checkCounts, perSecond, type Trial } from './trial.ts';

/** Jobs a second added by 64 callers, one job a call. */
export async function measureAdd(trial: Trial): Promise<number> {
  const elapsed = await addSingly(trial);
  await checkCounts(trial, { unfinished: trial.events.length });
  return perSecond(trial.events.length, elapsed);
}

async function addSingly({ events, connect }: Trial): Promise<number> {
  await using connection = await connect();
  const startedAt = performance.now();
  await callTogether(events, (event) => connection.add(event));
  return performance.now() - startedAt;
}
