import { bridgeOf } from '../bridges/bridge-of.ts';
import { withBridge } from '../bridges/with-bridge.ts';
import type { Redactor } from '../core/access/redactor.ts';
import { duration } from '../core/duration.ts';
import { secretsOfInbound } from '../core/inbound/inbound-options.ts';
import { retrySchema } from '../core/jobs/retry-options.ts';
import { overDefaultRetry } from '../core/jobs/retry-policy.ts';
import type { QueueSettings } from '../core/queues/queue-options.ts';
import { validate } from '../core/validate.ts';
import { destinationOf } from './destination-of.ts';
import type { Platform } from './platform.ts';

const retryOptions = retrySchema(duration);

/** A queue's options with their destination or bridge made, and its defaults where they give nothing. */
export function withDestination(settings: QueueSettings, platform: Platform, redactor: Redactor): QueueSettings {
  const bridge = bridgeOf(settings, platform);
  if (bridge) return withBridge(settings, bridge);
  if (settings.inbound) redactor.add(secretsOfInbound(settings.inbound));
  const destination = destinationOf(settings, platform, redactor);
  if (!destination) return settings;
  const defaultRetry = destination.retry && validate(retryOptions, destination.retry, `retry of ${destination.kind}`);
  return {
    ...settings,
    destination,
    concurrency: settings.concurrency ?? destination.concurrency,
    retry: defaultRetry ? overDefaultRetry(defaultRetry, settings.retry ?? {}) : settings.retry,
  };
}
