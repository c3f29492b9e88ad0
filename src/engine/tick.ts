import type { Engine } from './engine.ts';

/** The part of the budget in which jobs may start. The rest lets them finish. */
const STARTING_SHARE = 0.75;

/** How soon a round that waits for a replay notices a shutdown. */
const NAP_MS = 250;

/** Does one bounded round of everything due, staying for as long as a replay or a rate limit lets more go. */
export async function tick(engine: Engine, budgetMs: number): Promise<{ attempts: number }> {
  const { store, sleep } = engine.runtime;
  const startedAt = performance.now();
  const clockAtStart = store.now();
  const spent = (): number => Math.max(performance.now() - startedAt, store.now() - clockAtStart);
  const attemptsBefore = engine.attempts;
  const merging = engine.mergeSearchIndex(() => spent() < budgetMs * STARTING_SHARE);
  try {
    do {
      const { pacedAt } = await engine.runDue(budgetMs * STARTING_SHARE - spent());
      const waitMs = Math.max(0, pacedAt - store.now());
      if (spent() + waitMs >= budgetMs * STARTING_SHARE) break;
      for (let left = waitMs; left > 0 && !engine.stopping; left -= NAP_MS) await sleep(Math.min(left, NAP_MS));
    } while (!engine.stopping);
  } finally {
    await Promise.all([
      engine.endRound(budgetMs - spent(), { startedAt, lengthMs: budgetMs, limit: "the tick's budget" }),
      merging,
    ]);
  }
  return { attempts: engine.attempts - attemptsBefore };
}
