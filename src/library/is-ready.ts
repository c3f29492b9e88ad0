import type { Engine } from '../engine/engine.ts';

const READY_WITHIN_MS = 2000;

/** Whether the essential background tasks succeeded at their latest run, and the database answers in time. */
export async function isReady(engine: Engine): Promise<boolean> {
  if (!engine.healthy) return false;
  return new Promise((resolve) => {
    const deadline = setTimeout(resolve, READY_WITHIN_MS, false);
    engine.runtime.store
      .ping()
      .then(
        () => resolve(true),
        () => resolve(false),
      )
      .finally(() => clearTimeout(deadline));
  });
}
