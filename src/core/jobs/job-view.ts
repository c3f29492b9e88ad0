import { z } from 'zod';
import { messageViewShape } from '../messages/message-fields.ts';
import { jobStepSchema } from '../steps/step-view.ts';
import { jobHoldSchema } from './job-hold.ts';
import { placementShape } from './placement.ts';
import { ERROR_CODES, OUTCOMES, STATUSES } from './status.ts';

const resultTruncated = z
  .boolean()
  .describe('Whether the result was too large, so that `result` is the start of its JSON as text');

/** What a handler noted during an attempt. */
const attemptNotesSchema = z.object({
  steps: z.array(
    z.object({ name: z.string(), durationMs: z.int(), outcome: z.enum(['succeeded', 'failed', 'unfinished']) }),
  ),
  logs: z.array(z.object({ offsetMs: z.int().describe('Since the attempt started'), message: z.string() })),
  response: z.object({ status: z.int(), body: z.string().describe('Its start') }).nullable(),
  result: z.unknown().describe('What the handler returned'),
  resultTruncated,
  presumed: z
    .literal(true)
    .optional()
    .describe("Present if a bridge's message counts as a success because it did not come back"),
});
export type AttemptNotes = z.output<typeof attemptNotesSchema>;

/** Why the exact value that a handler returned was not stored. */
export type ResultChange = 'masked' | 'not_json' | 'too_large';

/** An attempt's notes as they are stored. Empty fields are left out. */
export interface StoredNotes extends Partial<AttemptNotes> {
  resultChange?: ResultChange | undefined;
  /** What the handler returned, if `result` differs from it. Only the callers that wait for the result get it. */
  exactResult?: unknown;
}

/** One run of a job. */
export const attemptSchema = z.object({
  number: z.int(),
  trigger: z.enum(['first', 'automatic', 'replay']),
  actor: z.string().nullable().describe('Who asked for the replay'),
  revision: z.int().describe('Which payload it was given: 0 is the original'),
  startedAt: z.date(),
  durationMs: z.int(),
  outcome: z.enum(OUTCOMES),
  step: z.string().nullable(),
  error: z.string().nullable(),
  errorCode: z.enum(ERROR_CODES).nullable(),
  errorDetail: z.string().nullable(),
  stack: z.string().nullable(),
  ...attemptNotesSchema.shape,
});
export type Attempt = z.output<typeof attemptSchema>;

/** A job in any status, without its payload. */
export const jobSummarySchema = z.object({
  id: z.string(),
  queue: z.string(),
  ...placementShape,
  status: z.enum(STATUSES),
  running: z.boolean(),
  settling: z.literal(true).optional().describe('Present if a bridge has sent it, and the outcome is not known yet'),
  attempts: z.int(),
  createdAt: z.date(),
  dueAt: z.date().nullable().describe('When its next attempt may start'),
  ...jobHoldSchema.shape,
});
export type JobSummary = z.output<typeof jobSummarySchema>;

/** A payload that an edit has replaced. */
const revisionSchema = z.object({
  revision: z.int().describe('0 is the original'),
  payloadText: z.string().describe('Its exact JSON text'),
  bodyBase64: messageViewShape.bodyBase64,
  replacedAt: z.date(),
  replacedBy: z.string(),
  attempts: z.int().describe('Runs that the job had made by then'),
});
export type Revision = z.output<typeof revisionSchema>;

/** The fields that the detail views of a job and of a DLQ entry share, and that their summaries leave out. */
export const contentShape = {
  payload: z.unknown().describe('The latest, if it has been edited'),
  ...messageViewShape,
  revisions: z.array(revisionSchema).describe('Oldest first'),
  result: z.unknown().describe('What the handler returned when it succeeded'),
  resultTruncated,
  steps: z.array(jobStepSchema).optional().describe('Only if its queue resumes and it has started a step'),
  history: z.array(attemptSchema).describe('Oldest first'),
};

/** The payload exactly as it was added, for the numbers and key order that parsing loses. */
export interface ExactPayload {
  payloadText: string;
}

/** What the attempt in flight has reported. Both fields are null until it calls `job.progress`, and after it ends. */
export const jobProgressSchema = z.object({
  progress: z.unknown().describe('What the attempt in flight last gave to job.progress'),
  runningAttempt: attemptSchema
    .pick({ startedAt: true, steps: true, logs: true })
    .extend({ step: z.string().nullable().describe('The step that is running') })
    .nullable(),
});
export type JobProgress = z.output<typeof jobProgressSchema>;

export const jobDetailSchema = jobSummarySchema.extend(contentShape).extend(jobProgressSchema.shape);
/** A job with its payload and history. */
export type JobDetail = z.output<typeof jobDetailSchema> & ExactPayload;
