import { z } from 'zod';
import { ENTRY_STATUSES, ERROR_CODES, OUTCOMES, REASONS, STATUSES } from './status.ts';

// What Reprise shows of its data. The library's types and the OpenAPI document both come from these schemas.

const text = z.string().nullable();

/** A DLQ entry: a job that has failed or been discarded. */
export const entrySchema = z.object({
  id: z.string(),
  status: z.enum(ENTRY_STATUSES),
  running: z.boolean().describe('Whether an attempt is in flight'),
  queue: z.string(),
  integrationId: z.string().describe('The same as queue'),
  vendor: text,
  pipelineId: text,
  eventName: text,
  eventType: text,
  messageId: text,
  anonymousId: text,
  userId: text,
  searchKeys: z.array(z.object({ path: z.string(), value: z.string() })),
  error: text.describe('The message of the latest failure'),
  errorCode: z.enum(ERROR_CODES).nullable(),
  errorDetail: text.describe("The error's own code, such as ECONNREFUSED or 503"),
  reason: z.enum(REASONS).nullable().describe('Why it last became a dead letter'),
  step: text,
  causeId: text,
  attempts: z.int().describe('Runs so far'),
  retriesUsed: z.int(),
  maxRetries: z.int(),
  nextRetryAt: z.date().nullable(),
  replayId: text,
  firstFailedAt: z.date(),
  lastFailedAt: z.date(),
});
export type Entry = z.output<typeof entrySchema>;

/** What a handler noted during an attempt. */
export const attemptNotesSchema = z.object({
  steps: z.array(
    z.object({ name: z.string(), durationMs: z.int(), outcome: z.enum(['succeeded', 'failed', 'unfinished']) }),
  ),
  logs: z.array(z.object({ offsetMs: z.int().describe('Since the attempt started'), message: z.string() })),
  response: z.object({ status: z.int(), body: z.string().describe('Its start') }).nullable(),
  result: z.unknown().describe('What the handler returned'),
});
export type AttemptNotes = z.output<typeof attemptNotesSchema>;

/** One run of a job. */
export const attemptSchema = z.object({
  number: z.int(),
  trigger: z.enum(['first', 'automatic', 'replay']),
  actor: text.describe('Who asked for the replay'),
  revision: z.int().describe('Which payload it was given: 0 is the original'),
  startedAt: z.date(),
  durationMs: z.int(),
  outcome: z.enum(OUTCOMES),
  step: text,
  error: text,
  errorCode: z.enum(ERROR_CODES).nullable(),
  errorDetail: text,
  stack: text,
  ...attemptNotesSchema.shape,
});
export type Attempt = z.output<typeof attemptSchema>;

/** A job in any status, without its payload. */
export const jobSummarySchema = z.object({
  id: z.string(),
  queue: z.string(),
  status: z.enum(STATUSES),
  running: z.boolean(),
  attempts: z.int(),
  createdAt: z.date(),
  dueAt: z.date().nullable().describe('When its next attempt may start'),
});
export type JobSummary = z.output<typeof jobSummarySchema>;

/** A payload that an edit has replaced. */
export const revisionSchema = z.object({
  revision: z.int().describe('0 is the original'),
  payloadText: z.string().describe('Its exact JSON text'),
  replacedAt: z.date(),
  replacedBy: z.string(),
  attempts: z.int().describe('Runs that the job had made by then'),
});
export type Revision = z.output<typeof revisionSchema>;

const contentShape = {
  payload: z.unknown().describe('The latest, if it has been edited'),
  revisions: z.array(revisionSchema).describe('Oldest first'),
  result: z.unknown().describe('What the handler returned when it succeeded'),
  history: z.array(attemptSchema).describe('Oldest first'),
};

/** The payload exactly as it was added, for the numbers and key order that parsing loses. */
interface ExactPayload {
  payloadText: string;
}

export const jobDetailSchema = jobSummarySchema.extend(contentShape);
/** A job with its payload and history. */
export type JobDetail = z.output<typeof jobDetailSchema> & ExactPayload;

export const entryDetailSchema = entrySchema.extend({ createdAt: z.date(), ...contentShape });
/** An entry with its payload and history. */
export type EntryDetail = z.output<typeof entryDetailSchema> & ExactPayload;

/** One page of a DLQ search. */
export const entryPageSchema = z.object({
  events: z.array(entrySchema),
  total: z.int().describe('Exact, for the whole filter'),
  limit: z.int(),
  offset: z.int(),
  cursor: text.describe('Pass it to get the next page; null on the last'),
});
export type EntryPage = z.output<typeof entryPageSchema>;

/** How many jobs are in each status. */
export const countsSchema = z.object({
  queued: z.int(),
  running: z.int(),
  succeeded: z.int(),
  retrying: z.int(),
  pending: z.int(),
  replaying: z.int(),
  resolved: z.int(),
  discarded: z.int(),
  retryingNow: z.int().describe('Entries that are replaying, or retrying with an attempt in flight'),
  waitingToRetry: z.int().describe('Entries that are retrying with no attempt in flight'),
});
export type Counts = z.output<typeof countsSchema>;

/** Due jobs that cannot start. They have not failed, so nothing else would show them. */
export const heldSchema = z.object({
  queue: z.string(),
  reason: z.enum(['paused', 'no_worker', 'breaker']),
  count: z.int(),
  since: z.date().nullable().describe('When the oldest fell due; null if all of them wait in a bulk replay'),
});
export type Held = z.output<typeof heldSchema>;

/** A process that runs jobs. */
export const workerInfoSchema = z.object({
  id: z.string(),
  host: z.string(),
  pid: z.int(),
  queues: z.array(z.string()),
  startedAt: z.date(),
  seenAt: z.date().describe('Its latest heartbeat'),
});
export type WorkerInfo = z.output<typeof workerInfoSchema>;

export const statsSchema = countsSchema.extend({
  held: z.int().describe('Due jobs kept back by a pause, a breaker or the lack of a worker'),
  heldQueues: z.array(heldSchema),
  total: z.int().describe('Entries in any status'),
  last24h: z.int().describe('Entries that first failed in the last day, to the minute'),
});
/** The counts of all queues, or of one. */
export type Stats = z.output<typeof statsSchema>;

/** A queue as the database knows it. */
export const queueInfoSchema = z.object({
  name: z.string(),
  paused: z.boolean(),
  kind: z.string().describe('Its kind of destination, or function'),
  vendor: text,
  retry: z.object({
    waits: z.union([z.array(z.int()).readonly(), z.object({ baseMs: z.int(), factor: z.number(), maxMs: z.int() })]),
    maxRetries: z.int(),
    jitter: z.number(),
    ttlMs: z.int().nullable(),
  }),
  concurrency: z.int(),
  timeoutMs: z.int().nullable(),
  rateLimit: z.object({ max: z.int(), perMs: z.int() }).nullable(),
  breaker: z
    .object({
      state: z.enum(['closed', 'open', 'probing']),
      recentFailures: z.int().describe('Different jobs that have failed in a row, while it is closed'),
      reason: text.describe('The error that opened it'),
      openedAt: z.date().nullable(),
      nextProbeAt: z.date().nullable(),
      failures: z.int(),
      cooldownMs: z.int(),
      maxCooldownMs: z.int(),
    })
    .nullable(),
  workers: z.int().describe('Live processes that serve it'),
  oldestDueAt: z.date().nullable().describe('Of the jobs that are due and have not started'),
  held: heldSchema.nullable(),
  counts: countsSchema,
});
export type QueueInfo = z.output<typeof queueInfoSchema>;

/** One operator action. */
export const auditItemSchema = z.object({
  id: z.string(),
  at: z.date(),
  actor: z.string(),
  action: z.string(),
  outcome: z.enum(['done', 'dry_run', 'refused']),
  count: z.int().describe('The jobs it set out to take; for a dry run or a refusal, the jobs it matched'),
  filter: z.record(z.string(), z.unknown()).nullable(),
  targets: z.array(z.string()).describe('The jobs, queue or replay that it named'),
  message: text.describe('Why it was refused, or why a replay halted'),
});
export type AuditItem = z.output<typeof auditItemSchema>;

/** One page of a list. */
export interface List<Item> {
  items: Item[];
  total: number;
}

export function listOf(item: z.ZodType): z.ZodType {
  return z.object({ items: z.array(item), total: z.int() });
}
