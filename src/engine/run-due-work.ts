import type { Parts } from './parts.ts';
import type { Runtime } from './runtime.ts';
import type { Scheduler } from './schedules/scheduler.ts';
import { UPKEEP_INTERVAL_MS } from './upkeep.ts';

/** How often a round with a time limit checks for newly due work while its jobs are running. */
const POLL_MS = 100;

/** What a round needs from the engine. */
interface RoundEngine {
  readonly runtime: Runtime;
  readonly scheduler: Scheduler;
  readonly parts: Parts;
  readonly stopping: boolean;
  throwIfNewerSchema(): void;
}

/** When there will be more to do. Each time is `Infinity` if nothing of its kind is waiting. */
export interface NextWork {
  /** When the next job, schedule or automatic replay is due. */
  readonly jobAt: number;
  /** When a bulk replay or a rate limit next allows a job to start. */
  readonly pacedAt: number;
}

/**
 * Runs one round: fires the due schedules, advances the bulk replays, runs the due jobs and does upkeep. It repeats
 * these steps until nothing more is due or `withinMs` has passed. `tick` and the test clock use it in place of the
 * background tasks.
 */
export async function runDueWork(engine: RoundEngine, withinMs: number): Promise<NextWork> {
  const { store, events } = engine.runtime;
  const { workers, services, dispatcher, upkeep } = engine.parts;
  const { inFlight, isolation } = services;
  const deadline = performance.now() + withinMs;
  const timeLeft = (): number => (engine.stopping ? 0 : deadline - performance.now());
  // The test clock sets no time limit. Its round waits for all running handlers before it checks for more work.
  const isBounded = withinMs < Infinity;
  let upkeepAt = 0;
  for (;;) {
    engine.throwIfNewerSchema();
    // The workers are opened in every iteration, because a handler may have added a new one.
    if (!engine.stopping) for (const worker of workers.values()) worker.open();
    if (performance.now() >= upkeepAt) {
      await upkeep.checkProcess();
      engine.throwIfNewerSchema();
      const hasMoreUpkeep = await upkeep.runMaintenance(0, () => timeLeft() > 0).catch(events.report);
      if (hasMoreUpkeep) upkeepAt = 0;
      else upkeepAt = isBounded ? performance.now() + UPKEEP_INTERVAL_MS : Infinity;
    }
    const tickAt = await engine.scheduler.fire();
    const autoReplayAt = await upkeep.startAutoReplays();
    const replayAt = await upkeep.feed();
    const { woke, nextAt, nextAllowedAt } = await dispatcher.poll();
    const busy = woke || inFlight.count > 0 || upkeepAt === 0;
    await inFlight.idle(isBounded ? Math.min(timeLeft(), upkeepAt === 0 ? 0 : POLL_MS) : timeLeft());
    // During the pause between two isolated runs, a suspect is due but may not start. Without a wait, this would spin.
    if (isolation.isPausing) await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    const claimFailed = [...workers.values()].some(({ failing }) => failing);
    if (timeLeft() <= 0 || claimFailed || !(busy || Math.min(replayAt, tickAt) <= store.now()))
      return { jobAt: Math.min(nextAt, tickAt, autoReplayAt), pacedAt: Math.min(replayAt, nextAllowedAt) };
  }
}
