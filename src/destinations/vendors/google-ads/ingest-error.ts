import { z } from 'zod';
import { kindOfReason, type ReasonKind } from '../../../core/destinations/google-ads-reasons.ts';
import type { Problem } from './judge-reason.ts';

const violationSchema = z.object({
  field: z.string().default(''),
  description: z.string().optional(),
  reason: z.string().default('INVALID_ARGUMENT'),
});
const errorSchema = z.object({
  error: z.object({
    message: z.string().optional(),
    status: z.string().default('INVALID_ARGUMENT'),
    details: z
      .array(z.object({ reason: z.string().optional(), fieldViolations: z.array(violationSchema).default([]) }))
      .default([]),
  }),
});

export interface Violation extends Problem {
  /** The place in the request of the event that Google lists it against. */
  readonly index: number | undefined;
}

export interface IngestError {
  readonly message: string | undefined;
  readonly violations: readonly [Violation, ...Violation[]];
}

/** The error in a reply of the Data Manager API, if it holds one. */
export function readIngestError(json: unknown): IngestError | undefined {
  const error = errorSchema.safeParse(json).data?.error;
  if (!error) return undefined;
  const { message, status, details } = error;
  const ofRequest = { field: '', description: message, reason: details.find(({ reason }) => reason)?.reason ?? status };
  const [first = ofRequest, ...others] = details.flatMap(({ fieldViolations }) => fieldViolations);
  const read = (violation: z.infer<typeof violationSchema>): Violation => toViolation(violation, status);
  return { message, violations: [read(first), ...others.map(read)] };
}

function toViolation({ field, reason, description }: z.infer<typeof violationSchema>, status: string): Violation {
  const place = /\bevents\[(\d+)\]/.exec(field)?.[1];
  const index = place === undefined ? undefined : Number(place);
  return { reason, message: description, index, kind: kindOf(reason, field, index, status) };
}

/** General reasons, such as `NOT_FOUND` and `INVALID_FORMAT`, get their meaning from the field that they are about. */
function kindOf(reason: string, field: string, index: number | undefined, status: string): ReasonKind {
  const kind = kindOfReason(reason);
  if (kind !== 'invalid' && kind !== 'unknown' && reason !== 'NOT_FOUND') return kind;
  if (field.startsWith('destinations')) return /product_?destination/i.test(field) ? 'actionSetUp' : 'accountSetUp';
  if (index === undefined) return status === 'FAILED_PRECONDITION' ? 'accountSetUp' : kind;
  return reason === 'NOT_FOUND' && !/destination_?references/i.test(field) ? 'invalid' : kind;
}
