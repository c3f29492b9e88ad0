import { z } from 'zod';
import { jobHoldSchema } from '../jobs/job-hold.ts';
import { contentShape, type ExactPayload } from '../jobs/job-view.ts';
import { placementShape } from '../jobs/placement.ts';
import { ENTRY_STATUSES, ERROR_CODES, REASONS } from '../jobs/status.ts';

/** A DLQ entry: a job that has failed or been discarded. */
export const entrySchema = z.object({
  id: z.string(),
  status: z.enum(ENTRY_STATUSES),
  version: z.int().describe("Changes with each operator's action on it. An action can be made conditional on it"),
  running: z.boolean().describe('Whether an attempt is in flight'),
  settling: z.literal(true).optional().describe('Present if a bridge has sent it, and the outcome is not known yet'),
  queue: z.string(),
  integrationId: z.string().describe('The same as queue'),
  ...placementShape,
  vendor: z.string().nullable(),
  pipelineId: z.string().nullable(),
  eventName: z.string().nullable(),
  eventType: z.string().nullable(),
  messageId: z.string().nullable(),
  anonymousId: z.string().nullable(),
  userId: z.string().nullable(),
  searchKeys: z.array(z.object({ path: z.string(), value: z.string() })),
  error: z.string().nullable().describe('The message of the latest failure'),
  errorCode: z.enum(ERROR_CODES).nullable(),
  errorDetail: z.string().nullable().describe("The error's own code, such as ECONNREFUSED or 503"),
  reason: z.enum(REASONS).nullable().describe('Why it last became a dead letter'),
  step: z.string().nullable(),
  causeId: z.string().nullable(),
  attempts: z.int().describe('Runs so far'),
  retriesUsed: z.int(),
  maxRetries: z.int(),
  nextRetryAt: z.date().nullable(),
  replayId: z.string().nullable(),
  firstFailedAt: z.date(),
  lastFailedAt: z.date(),
});
export type Entry = z.output<typeof entrySchema>;

export const entryDetailSchema = entrySchema.extend({ createdAt: z.date(), ...jobHoldSchema.shape, ...contentShape });
/** An entry with its payload and history. */
export type EntryDetail = z.output<typeof entryDetailSchema> & ExactPayload;

/** One page of a DLQ search. */
export const entryPageSchema = z.object({
  events: z.array(entrySchema),
  total: z.int().describe('Exact, for the whole filter'),
  limit: z.int(),
  offset: z.int(),
  cursor: z.string().nullable().describe('Pass it to get the next page; null on the last'),
});
export type EntryPage = z.output<typeof entryPageSchema>;
