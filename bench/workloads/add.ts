import { checkCounts, perSecond, type Trial } from './trial.ts';

const CALLERS = 64;

/** Jobs a second added by 64 callers, one job a call. */
export async function measureAdd(trial: Trial): Promise<number> {
  const elapsed = await addSingly(trial);
  await checkCounts(trial, { unfinished: trial.events.length });
  return perSecond(trial.events.length, elapsed);
}

async function addSingly({ events, connect }: Trial): Promise<number> {
  await using connection = await connect();
  const shared = events.values();
  const caller = async (): Promise<void> => {
    for (const event of shared) await connection.add(event);
  };
  const startedAt = performance.now();
  await Promise.all(Array.from({ length: CALLERS }, caller));
  return performance.now() - startedAt;
}
