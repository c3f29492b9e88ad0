import type { Bridge } from '../core/bridges/bridge.ts';
import type { QueueSettings } from '../core/queues/queue-options.ts';
import type { Platform } from '../destinations/platform.ts';

/** The bridge that a queue's options name, if any. It opens nothing until it connects. */
export function bridgeOf(settings: QueueSettings, _platform: Platform): Bridge | undefined {
  return settings.bridge;
}
