import { createReprise, type Reprise } from 'reprise-queue';
import { Counter } from '../counter.ts';

/** Reprise on default settings, closed on disposal. */
export async function open(database: string): Promise<Reprise & AsyncDisposable> {
  const reprise = await createReprise({ database });
  return Object.assign(reprise, { [Symbol.asyncDispose]: () => reprise.close() });
}

/** Counts the jobs that succeed in this process from now on, once they are committed. */
export function countSuccesses(reprise: Reprise): Counter {
  const successes = new Counter();
  for (const outcome of ['succeeded', 'resolved'] as const) reprise.on(outcome, () => successes.add());
  return successes;
}
