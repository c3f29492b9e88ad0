import type { z } from 'zod';
import type { VendorOptions } from '../../core/destinations/vendor-options.ts';
import type { BatchHandler } from '../../core/jobs/job.ts';
import type { RetryOptions } from '../../core/jobs/retry-options.ts';
import { describeIssues } from '../../core/validate.ts';
import { permanentError } from '../faults.ts';
import type { Fetch } from '../platform.ts';
import { EventReader } from './event-reader.ts';
import { groupRows, partOf, type Row, VendorBatch } from './vendor-batch.ts';

/** About two days of retries. An event that was new when it arrived stays within the age limits of Meta and GA4. */
export const TWO_DAYS_OF_RETRIES: RetryOptions = { delays: ['1m', '5m', '15m', '1h'], maxRetries: 50 };

/** What differs between vendors. `Mapped` is what a user's `map` sees, and `Item` what is left after the checks. */
export interface Vendor<Mapped, Item> {
  /** The vendor's name in error messages. */
  readonly name: string;
  /** The types of event that the default mapping knows. Any other fails permanently, unless the user gives a `map`. */
  readonly types: readonly string[];
  readonly map: (event: EventReader) => Mapped;
  /** Corrects what a user's `map` has returned, before it is checked. */
  readonly afterUserMap?: (mapped: Mapped, event: EventReader) => Mapped;
  readonly schema: z.ZodType<Item>;
  /** Throws for a well-formed event that must not be sent, or not yet. */
  readonly check?: (item: Item, event: EventReader, now: number) => void;
  /** Sends the rows, and must give each of them an outcome. */
  readonly send: (rows: readonly Row<Item>[], vendorBatch: VendorBatch) => Promise<void>;
}

/** A batch's handler that maps and checks each event, and sends those that the vendor can take. */
export function deliverEvents<Mapped, Item>(
  vendor: Vendor<Mapped, Item>,
  { map }: VendorOptions<Mapped>,
  fetch: Fetch | undefined,
): BatchHandler {
  const { afterUserMap = (mapped) => mapped } = vendor;

  function prepare(event: EventReader, now: number): Item {
    if (!map && !vendor.types.includes(event.type)) {
      const takes = `${vendor.name} takes only ${vendor.types.join(' and ')} events`;
      throw permanentError('UNSUPPORTED_EVENT', `${takes}, and this is of the type ${event.type}. Route it elsewhere`);
    }
    const mapped = vendor.map(event);
    const { data, error } = vendor.schema.safeParse(map ? afterUserMap(map(mapped, event.source), event) : mapped);
    if (error)
      throw permanentError('INVALID_EVENT', `${vendor.name} cannot take this event: ${describeIssues(error.issues)}`);
    vendor.check?.(data, event, now);
    return data;
  }

  return (jobs, batch) => {
    const rows: Row<Item>[] = [];
    // Each job gets its own promise, so that a delivered job is recorded even if a later request of the batch hangs.
    const outcomes = jobs.map(
      (job) =>
        new Promise((settle, fail) => {
          rows.push({ job, item: prepare(new EventReader(job), batch.now()), settle, fail });
        }),
    );
    const vendorBatch = new VendorBatch(vendor.name, batch, fetch);
    void vendorBatch
      .each(groupRows(rows, partOf), (part) => vendor.send(part, vendorBatch))
      .finally(() => vendorBatch.close());
    return outcomes;
  };
}
