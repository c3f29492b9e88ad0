import type { QueueDefinition } from '../queues/queue-definition.ts';
import type { Held } from '../queues/queue-view.ts';
import type { Gate } from './gate.ts';

/** The reasons that hold all of a queue's jobs, and not only some. */
export type QueueHoldReason = Exclude<Held['reason'], 'blocked'>;

interface QueueState {
  readonly paused: boolean;
  readonly workers: number;
  readonly breakerOpen: boolean;
  readonly bridgeDown?: boolean;
}

/** Why nothing in a queue can start, if that is so. */
export function holdReasonOf({ paused, workers, breakerOpen, bridgeDown }: QueueState): QueueHoldReason | null {
  if (paused) return 'paused';
  if (workers === 0) return 'no_worker';
  if (bridgeDown) return 'bridge';
  return breakerOpen ? 'breaker' : null;
}

/** Whether the breaker is enabled and open. Its stored state may still be open after the option has been turned off. */
export function isBreakerOpen({ breaker }: QueueDefinition, gate: Gate | undefined): boolean {
  return Boolean(breaker && gate && gate.breaker.openedAt !== null);
}
