import type { Engine } from './engine.ts';

/** Jobs may start only in this first part of the time budget. The remaining time is for them to finish. */
const STARTING_SHARE = 0.75;

/** While a tick waits for a replay or a rate limit, it checks this often whether Reprise is shutting down. */
const STOP_CHECK_MS = 250;

/**
 * Runs all due work within `budgetMs`. If a bulk replay or a rate limit will allow more jobs to start within the
 * budget, it waits for them.
 */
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
      for (let left = waitMs; left > 0 && !engine.stopping; left -= STOP_CHECK_MS)
        await sleep(Math.min(left, STOP_CHECK_MS));
    } while (!engine.stopping);
  } finally {
    await Promise.all([
      engine.endRound(budgetMs - spent(), { startedAt, lengthMs: budgetMs, limit: "the tick's budget" }),
      merging,
    ]);
  }
  return { attempts: engine.attempts - attemptsBefore };
}
