import type { Destination } from '../core/destination.ts';
import type { QueueSettings } from '../core/queue-options.ts';
import type { Redactor } from '../core/redactor.ts';
import type { Platform } from './platform.ts';
import { googleAdsDestination } from './vendors/google-ads/google-ads.ts';
import { webhookDestination } from './webhook.ts';
import { workflowDestination } from './workflow.ts';

/** The destination that a queue's options name, if any. It opens nothing until it delivers. */
export function destinationOf(
  settings: QueueSettings,
  platform: Platform,
  redactor: Redactor,
): Destination | undefined {
  if (settings.webhook) return webhookDestination(settings.webhook, platform.openTransport);
  if (settings.steps) return workflowDestination(settings.steps, platform, redactor);
  if (settings.googleAds) return googleAdsDestination(settings.googleAds);
  return settings.destination;
}
