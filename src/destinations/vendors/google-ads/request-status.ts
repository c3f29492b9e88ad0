import { z } from 'zod';
import { isDuplicate } from './judge-reason.ts';

const errorCount = z.object({
  recordCount: z.coerce.number().default(0),
  reason: z
    .string()
    .default('UNSPECIFIED')
    .transform((reason) => reason.replace(/^PROCESSING_ERROR_(REASON_)?/, '')),
});

const statusSchema = z.object({
  requestStatusPerDestination: z.tuple([
    z.object({
      requestStatus: z.enum(['SUCCESS', 'PARTIAL_SUCCESS', 'FAILED']),
      errorInfo: z.object({ errorCounts: z.array(errorCount).optional() }).optional(),
    }),
  ]),
});

/**
 * What the Data Manager's status says of a request of `size` events. It gives counts and names no event, so it
 * settles them only when all of them fared alike.
 */
export function readRequestStatus(
  json: unknown,
  size: number,
): 'unfinished' | 'mixed' | 'recorded' | { reason: string } {
  const [status] = statusSchema.safeParse(json).data?.requestStatusPerDestination ?? [];
  if (!status) return 'unfinished';
  const { requestStatus, errorInfo } = status;
  const counts = errorInfo?.errorCounts ?? [];
  const [first] = counts.filter(({ reason }) => !isDuplicate(reason));
  if (!first && (counts.length > 0 || requestStatus === 'SUCCESS')) return 'recorded';
  const alike = first
    ? first.recordCount >= size || (requestStatus === 'FAILED' && counts.length === 1)
    : requestStatus === 'FAILED';
  return alike || size === 1 ? { reason: first?.reason ?? 'UNSPECIFIED' } : 'mixed';
}
