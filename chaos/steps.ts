import type { Fate } from './workload.ts';

/** The queue whose jobs are workflows that resume. */
export const RESUMED_QUEUE = 'resumed';

export const STEP_NAMES = ['charge', 'invoice', 'mail'] as const;

/** Where a step posts, after the receiver's URL and before the step's name. */
export const STEP_PATH = 'step/';

/** How long the receiver holds each step's request, so that faults find jobs between and inside their steps. */
export const STEP_HOLD_MS = 20;

export const STEP_FATES = ['fine', 'flaky', 'flakier', 'mended'] as const satisfies readonly Fate[];

/** The receiver treats the `troubled` step as its `fate` says, and accepts the other steps. */
export interface StepPayload {
  readonly troubled: string;
  readonly fate: Fate;
}
