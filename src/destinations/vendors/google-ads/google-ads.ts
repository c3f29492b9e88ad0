import type { Destination } from '../../../core/destinations/destination.ts';
import type { GoogleAdsOptions } from '../../../core/destinations/google-ads-options.ts';
import { Snooze } from '../../../core/jobs/handler-signals.ts';
import type { RetrySettings } from '../../../core/jobs/retry-options.ts';
import { overDefaultRetry } from '../../../core/jobs/retry-policy.ts';
import type { Fetch } from '../../platform.ts';
import { deliverEvents } from '../deliver-events.ts';
import { ClickUpload } from './click-upload.ts';
import { clickOnlySchema, conversionSchema, toConversion } from './conversion.ts';
import { DataManager } from './data-manager.ts';
import { GoogleClient } from './google-client.ts';
import { NotFoundHistory } from './not-found-history.ts';

const RETRY = { every: 1_800_000, ttl: 72 * 3_600_000 };
const GATHER_MS = 30_000;

/** Sends track events to Google Ads as offline conversions. `retry` is what its queue's options give. */
export function googleAdsDestination(
  options: GoogleAdsOptions<number>,
  retry: RetrySettings = {},
  fetch?: Fetch,
): Destination {
  const client = new GoogleClient(options);
  const notFound = new NotFoundHistory();
  const Api = options.api === 'uploadClickConversions' ? ClickUpload : DataManager;
  const apiOptions = { ...options, retryEvery: overDefaultRetry(RETRY, retry).every };
  const gatherMs =
    options.gatherFor ?? (Api === DataManager ? Math.min(GATHER_MS, options.confirmAfter ?? Infinity) : 0);
  return {
    kind: 'google_ads',
    secrets: client.secrets,
    retry: RETRY,
    batchSize: 500,
    // Google's quotas count requests. With one request at a time, the events that arrive meanwhile share the next
    // request.
    concurrency: 1,
    deliverBatch: deliverEvents(
      {
        name: 'Google Ads',
        types: ['track'],
        map: (event) => toConversion(event, options),
        schema: options.sendEmailAndPhone === false ? clickOnlySchema : conversionSchema,
        check: (_item, event, now) => gather(event.arrival, gatherMs, now),
        send: (rows, vendorBatch) => new Api(apiOptions, client, vendorBatch, notFound).deliver(rows),
      },
      options,
      fetch,
    ),
  };
}

/**
 * Snoozes a new event until the end of the fixed time window in which it arrived. Every process uses the same windows,
 * so the events of one window can share a request.
 */
function gather(arrival: number, periodMs: number, now: number): void {
  const waitMs = periodMs > 0 ? Math.ceil(arrival / periodMs) * periodMs - now : 0;
  if (waitMs > 0) throw new Snooze(waitMs);
}
