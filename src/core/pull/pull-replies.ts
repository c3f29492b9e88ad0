import { z } from 'zod';

/** Why a receipt is refused. */
export const REFUSALS = {
  invalid_receipt: 'This is not a receipt that a claim on this queue gave.',
  lease_lapsed: "The lease lapsed or the queue's timeout passed, so the attempt has failed. Stop working on the job.",
  already_settled: 'The attempt has been settled, so it has no lease to renew.',
  not_found: 'The job has been removed.',
} as const;
export type Refusal = keyof typeof REFUSALS;

/** A job as a pull worker gets it. */
export const pulledJobSchema = z.object({
  id: z.string(),
  receipt: z.string().describe('Names this attempt in renew and settle'),
  attempt: z.int().describe('Starts at 1'),
  deliveryId: z.string().describe('The same for every attempt, until the payload is edited'),
  leaseUntil: z.date(),
  leaseMs: z.int().describe("The lease's length, for a worker whose clock differs from the server's"),
  createdAt: z.date(),
  group: z.string().nullable(),
  orderKey: z.string().nullable(),
  traceparent: z.string().optional().describe('The W3C trace context of whoever added the job'),
  state: z.unknown().optional().describe('What the last snooze left'),
  headers: z.record(z.string(), z.unknown()).optional(),
  contentType: z.string().optional(),
  bodyBase64: z.string().optional().describe('The exact bytes, on a queue with body: any'),
  payload: z.unknown().describe('Null if the body is not JSON'),
});
export type PulledJob = z.output<typeof pulledJobSchema>;

export const settledSchema = z.object({
  ok: z.boolean(),
  error: z.object({ code: z.enum(Object.keys(REFUSALS) as Refusal[]), message: z.string() }).optional(),
});
/** The answer to one outcome. */
export type Settled = z.output<typeof settledSchema>;

export const renewedSchema = settledSchema.extend({
  leaseUntil: z.date().optional(),
  leaseMs: z.int().optional().describe("The time left. Near the queue's timeout, it is less than a whole lease"),
  discarded: z.boolean().optional().describe('Whether an operator has discarded the job, so that the work should stop'),
});
/** The answer to one receipt of a renewal. */
export type Renewed = z.output<typeof renewedSchema>;

export function refused(code: Refusal): Settled {
  return { ok: false, error: { code, message: REFUSALS[code] } };
}
