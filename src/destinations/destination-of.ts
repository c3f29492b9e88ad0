import type { Redactor } from '../core/access/redactor.ts';
import type { Destination } from '../core/destinations/destination.ts';
import type { QueueSettings } from '../core/queues/queue-options.ts';
import { endpointDestination } from './endpoint-webhook.ts';
import { forwardingSigner } from './forwarding.ts';
import type { Platform } from './platform.ts';
import { ga4Destination } from './vendors/ga4/ga4.ts';
import { googleAdsDestination } from './vendors/google-ads/google-ads.ts';
import { metaDestination } from './vendors/meta/meta.ts';
import { webhookDestination } from './webhook.ts';
import { workflowDestination } from './workflow.ts';

/** The destination that a queue's options name, if any. It opens nothing until it delivers. */
export function destinationOf(
  settings: QueueSettings,
  platform: Platform,
  redactor: Redactor,
): Destination | undefined {
  if (settings.webhook && 'endpoint' in settings.webhook)
    return endpointDestination(settings.webhook, platform, redactor);
  if (settings.webhook) {
    const signer = settings.inbound && forwardingSigner(settings.inbound, settings.webhook.secret);
    return webhookDestination(settings.webhook, platform.openTransport, redactor, signer);
  }
  if (settings.steps) return workflowDestination(settings.steps, platform, redactor);
  const { fetch } = platform;
  if (settings.googleAds) return googleAdsDestination(settings.googleAds, settings.retry, fetch);
  if (settings.meta) return metaDestination(settings.meta, fetch);
  if (settings.ga4) return ga4Destination(settings.ga4, fetch);
  return settings.destination;
}
