import { setTimeout } from 'node:timers/promises';
import type { Ledgers } from './ledgers.ts';

/** What the parts of one run share. */
export interface Run {
  readonly seed: number;
  readonly folder: string;
  readonly ledgers: Ledgers;
  /** Aborted when the run ends, for whatever reason. Every wait obeys it. */
  readonly signal: AbortSignal;
  /** Ends the run with an error from something that nobody awaits. */
  fail(error: unknown): void;
  /** Registers a step of the clean-up. The steps run last to first. */
  defer(step: () => unknown): void;
}

/** Waits, and rejects if the run ends first. */
export function pause({ signal }: Run, ms: number): Promise<void> {
  return setTimeout(ms, undefined, { signal });
}

/** Waits for a condition. It has no timeout of its own, and rejects when the run ends. */
export async function until(run: Run, holds: () => boolean): Promise<void> {
  run.signal.throwIfAborted();
  while (!holds()) await pause(run, 10);
}

export function noteSurprise({ ledgers }: Run, what: string, status?: number): void {
  ledgers.surprises.append({ what, status, at: Date.now() });
}
