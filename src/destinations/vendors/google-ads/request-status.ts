import { z } from 'zod';
import { kindOfReason } from '../../../core/destinations/google-ads-reasons.ts';

const errorCountSchema = z.object({
  recordCount: z.coerce.number().default(0),
  recordIndices: z.array(z.coerce.number()).default([]),
  reason: z
    .string()
    .default('UNSPECIFIED')
    .transform((reason) => reason.replace(/^PROCESSING_ERROR_(REASON_)?/, '')),
});

const statusSchema = z.object({
  requestStatusPerDestination: z.tuple([
    z.object({
      requestStatus: z.enum(['SUCCESS', 'PARTIAL_SUCCESS', 'FAILED']),
      errorInfo: z.object({ errorCounts: z.array(errorCountSchema).optional() }).optional(),
    }),
  ]),
});

/** What became of one event. It is `mixed` if some events failed and the status does not say whether this one did. */
export type EventStatus = 'mixed' | 'recorded' | { readonly reason: string };

/**
 * Reads the Data Manager's status of a request of `size` events, and gives the status of an event by its place in the
 * request. Undefined while the request is being processed.
 */
export function readRequestStatus(json: unknown, size: number): ((index: number) => EventStatus) | undefined {
  const [status] = statusSchema.safeParse(json).data?.requestStatusPerDestination ?? [];
  if (!status) return undefined;
  const counts = status.errorInfo?.errorCounts ?? [];
  const named = new Map<number, EventStatus>();
  const unnamed: UnnamedErrors[] = [];
  for (const { reason, recordCount, recordIndices } of counts) {
    const indices = new Set(recordIndices.filter((index) => Number.isInteger(index) && index >= 0 && index < size));
    for (const index of indices) {
      if (isDuplicate(reason)) named.set(index, 'recorded');
      else if (!named.has(index)) named.set(index, { reason });
    }
    if (indices.size === 0 || indices.size < recordCount) unnamed.push({ reason, count: recordCount - indices.size });
  }
  const isExplained = named.size > 0 && unnamed.length === 0 && status.requestStatus !== 'FAILED';
  const ofOthers = isExplained ? 'recorded' : statusByCounts(status.requestStatus, unnamed, size - named.size);
  return (index) => named.get(index) ?? ofOthers;
}

/** Failures that Google has counted without saying which events they are. */
interface UnnamedErrors {
  readonly reason: string;
  readonly count: number;
}

/**
 * Infers one status for `size` events from the error counts alone. The result is `mixed` unless all of them must have
 * had the same outcome.
 */
function statusByCounts(requestStatus: string, errors: readonly UnnamedErrors[], size: number): EventStatus {
  const first = errors.find(({ reason }) => !isDuplicate(reason));
  if (!first && (errors.length > 0 || requestStatus === 'SUCCESS')) return 'recorded';
  const alike = first
    ? first.count >= size || (requestStatus === 'FAILED' && errors.length === 1)
    : requestStatus === 'FAILED';
  return alike || size === 1 ? { reason: first?.reason ?? 'UNSPECIFIED' } : 'mixed';
}

function isDuplicate(reason: string): boolean {
  return kindOfReason(reason) === 'duplicate';
}
