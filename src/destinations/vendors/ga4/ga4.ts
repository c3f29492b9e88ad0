import type { Destination } from '../../../core/destinations/destination.ts';
import type { Ga4Event, Ga4Options } from '../../../core/destinations/ga4-options.ts';
import { permanentError } from '../../faults.ts';
import type { Fetch } from '../../platform.ts';
import { faultOfStatus } from '../call-vendor.ts';
import { deliverEvents, TWO_DAYS_OF_RETRIES } from '../deliver-events.ts';
import { checkAge } from '../mapped-fields.ts';
import { groupRows, MOST_CALLS, type Row, settleAll, type VendorBatch } from '../vendor-batch.ts';
import { toMeasurement } from './measurement.ts';
import { measurementSchema } from './measurement-rules.ts';

const BASE_URL = 'https://www.google-analytics.com';
const MOST_BYTES = 130_000;

/** Sends track and page events through GA4's Measurement Protocol. */
export function ga4Destination(options: Ga4Options, fetch?: Fetch): Destination {
  const { baseUrl = BASE_URL, measurementId, apiSecret } = options;
  const url = `${baseUrl}/mp/collect?${new URLSearchParams({ measurement_id: measurementId, api_secret: apiSecret })}`;
  const secrets = [apiSecret];

  async function send(rows: readonly Row<Ga4Event>[], vendorBatch: VendorBatch): Promise<void> {
    const events = rows.map(({ item: { name, params, timestamp_micros } }) => ({ name, params, timestamp_micros }));
    const body = { ...requestOf(rows[0] as Row<Ga4Event>), events };
    if (new TextEncoder().encode(JSON.stringify(body)).length >= MOST_BYTES) {
      const tooLarge = permanentError('INVALID_EVENT', 'GA4 cannot take this event: it is over 130 kB');
      return vendorBatch.halve(rows, tooLarge, (half) => send(half, vendorBatch));
    }
    const reply = await vendorBatch.call(rows, { url, body, secrets });
    if (!reply.ok) throw faultOfStatus('GA4', reply);
    settleAll(rows, undefined);
  }

  return {
    kind: 'ga4',
    secrets,
    retry: TWO_DAYS_OF_RETRIES,
    // In the worst case each event belongs to a different person and needs its own request. This size is also below
    // GA4's limit of 25 events in a request.
    batchSize: MOST_CALLS,
    concurrency: 10,
    deliverBatch: deliverEvents(
      {
        name: 'GA4',
        types: ['track', 'page'],
        map: (event) => toMeasurement(event, options),
        schema: measurementSchema,
        // GA4 would accept an event older than three days, but would record it with a later time.
        check: (item, _event, now) => checkAge('GA4', now - item.timestamp_micros / 1000, 3),
        send: (rows, vendorBatch) =>
          vendorBatch.each(
            groupRows(rows, (row) => JSON.stringify(requestOf(row))),
            (ofOnePerson) => send(ofOnePerson, vendorBatch),
          ),
      },
      options,
      fetch,
    ),
  };
}

/** The fields that all the events of a request share. */
function requestOf({ item: { name, params, timestamp_micros, ...shared } }: Row<Ga4Event>): object {
  return shared;
}
