import type { Bridge } from '../core/bridges/bridge.ts';
import type { QueueSettings } from '../core/queues/queue-options.ts';

/** A queue's options with their bridge made, and a bridge's defaults where they give nothing. */
export function withBridge(settings: QueueSettings, bridge: Bridge): QueueSettings {
  return {
    ...settings,
    bridge,
    body: 'any',
    retry: settings.retry ?? { maxRetries: 0 },
    concurrency: settings.concurrency ?? bridge.concurrency,
    // The bridge holds the queue itself while it has no connection.
    breaker: settings.breaker ?? false,
  };
}
