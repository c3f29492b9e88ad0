import type { Reprise } from 'reprise-queue';
import { pause, type Run } from '../run.ts';
import type { ServeProcess } from '../serve-process.ts';

/** How the receiver treats one delivery: it gives the status, once it is time to answer. */
export type Answer = (payload: unknown) => Promise<number> | number;

/**
 * What a drill needs in order to run. No other drill uses the worker or the receiver meanwhile, and each drill has its
 * own queue.
 */
export interface Scene {
  readonly run: Run;
  readonly reprise: Reprise;
  readonly queue: string;
  readonly worker: ServeProcess;
  answerWith(answer: Answer): void;
}

/** One incident, and a bound on the time that recovery from it may take. */
export interface Drill {
  readonly queue: string;
  /** What it means to pass. */
  readonly promise: string;
  /** The queue's options in reprise.yaml, except for its webhook. */
  readonly options: object;
  readonly boundMs: number;
  /** Causes the incident. The clock starts when this resolves. */
  cause(scene: Scene): Promise<void>;
  /** The queue's counts once it has recovered. */
  readonly recovered: Readonly<Record<string, number>>;
}

/**
 * Waits for the queue to have these counts, and returns null. If the time runs out first, it returns the actual counts.
 */
export async function awaitCounts(
  { run, reprise, queue }: Scene,
  expected: Drill['recovered'],
  withinMs: number,
): Promise<Record<string, unknown> | null> {
  for (const deadline = Date.now() + withinMs; ; await pause(run, 50)) {
    const stats: Record<string, unknown> = await reprise.dlq.stats({ queue });
    if (Object.entries(expected).every(([name, count]) => stats[name] === count)) return null;
    if (Date.now() > deadline) return stats;
  }
}
