import type { Destination } from '../../../core/destination.ts';
import type { GoogleAdsOptions } from '../../../core/google-ads-options.ts';
import { deliverEvents } from '../deliver-events.ts';
import { ClickUpload } from './click-upload.ts';
import { conversionSchema, toConversion } from './conversion.ts';
import { DataManager } from './data-manager.ts';
import { GoogleClient } from './google-client.ts';

/** Sends track events to Google Ads as offline conversions. */
export function googleAdsDestination(options: GoogleAdsOptions<number>): Destination {
  const client = new GoogleClient(options);
  const Api = options.api === 'uploadClickConversions' ? ClickUpload : DataManager;
  return {
    kind: 'google_ads',
    secrets: client.secrets,
    retry: { every: '30m', ttl: '72h' },
    batchSize: 500,
    // Google's quotas count requests, and events that wait for the one in flight go together in the next.
    concurrency: 1,
    deliverBatch: deliverEvents(
      {
        name: 'Google Ads',
        types: ['track'],
        map: (event) => toConversion(event, options),
        schema: conversionSchema,
        send: (rows, shipment) => new Api(options, client, shipment).deliver(rows),
      },
      options,
    ),
  };
}
