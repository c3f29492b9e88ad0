import { z } from 'zod';
import { attemptSchema } from '../jobs/job-view.ts';
import { placementTextSchema } from '../jobs/placement.ts';
import { ENTRY_STATUSES, ERROR_CODES, REASONS } from '../jobs/status.ts';
import { LIMITS } from '../limits.ts';
import { writtenMessageShape } from '../messages/written-message.ts';
import { exactText, nameSchema } from '../name.ts';
import { exportedPositionSchema } from '../order/imported-position.ts';
import { jobStepSchema } from '../steps/step-view.ts';
import { STEP_ID_DIGITS } from '../steps/stored-step.ts';
import type { EntryDetail } from './entry-view.ts';
import { timeSchema } from './filter.ts';

/** An exported entry, with its payload and history. `origin` identifies it across all installations. */
export interface ExportedEntry extends EntryDetail {
  origin: string;
  /** What the last `Snooze` passed on, as JSON. Most entries have none. */
  snoozeState?: string;
  /** Its place among the jobs of its order key, if it has one. The lower one runs first. */
  orderPosition?: number;
  /** Identifies the patch that made its latest revision, if one did, so that it is not applied again after an import. */
  patchDigest?: string;
}

const count = z.int().min(0).max(1_000_000_000);
const text = z.string().nullable();
const time = timeSchema.refine((date) => date.getTime() >= 0, 'must not be before 1970');

/** What an import reads of an exported entry. The other fields follow from these, and are ignored. */
export const importedEntrySchema = z.object({
  origin: z
    .string({ error: 'is missing. Only an NDJSON export can be imported' })
    .regex(/^msg_\w{1,100}$/, 'is not one that an export gives'),
  queue: nameSchema,
  group: placementTextSchema.nullish(),
  orderKey: placementTextSchema.nullish(),
  orderPosition: exportedPositionSchema.optional(),
  vendor: text.optional(),
  causeId: text.optional(),
  status: z.enum(ENTRY_STATUSES),
  reason: z.enum(REASONS).nullable(),
  errorCode: z.enum(ERROR_CODES).nullable(),
  pipelineId: nameSchema.nullish(),
  eventName: text,
  eventType: text,
  searchKeys: z.array(z.object({ path: nameSchema, value: z.string().max(LIMITS.searchValueLength) })).max(20),
  retriesUsed: count,
  maxRetries: count,
  createdAt: time,
  firstFailedAt: time,
  lastFailedAt: time,
  payloadText: z.string(),
  ...writtenMessageShape,
  snoozeState: z.string().optional(),
  patchDigest: z
    .string()
    .regex(/^[\w-]{1,64}$/, 'is not one that an export gives')
    .optional(),
  revisions: z.array(
    z.object({
      payloadText: z.string(),
      bodyBase64: writtenMessageShape.bodyBase64,
      replacedAt: time,
      replacedBy: exactText(LIMITS.keyLength),
      attempts: count,
    }),
  ),
  steps: z
    .array(
      jobStepSchema.extend({
        id: z.string().regex(new RegExp(`^[\\da-f]{${STEP_ID_DIGITS}}$`), 'is not one that an export gives'),
        position: count,
        inside: z.array(count).max(LIMITS.storedSteps),
        generation: count,
        attempt: count.nullable(),
        doneAt: time.nullable(),
      }),
    )
    .max(LIMITS.storedSteps)
    .optional(),
  history: z.array(
    attemptSchema.omit({ number: true, trigger: true, revision: true }).extend({
      actor: exactText(LIMITS.keyLength).nullable(),
      startedAt: time,
      resultTruncated: z.boolean().optional(),
      durationMs: z
        .int()
        .min(0)
        .max(2 ** 42),
    }),
  ),
});
export type ImportedEntry = z.output<typeof importedEntrySchema>;

/** An imported entry that has passed every check, with what is stored of it. */
export interface CheckedEntry {
  readonly entry: ImportedEntry;
  /** The payload column of each revision, and then that of the job. */
  readonly payloads: readonly string[];
  readonly extras: string;
}

/** What an import did, or with a dry run would do. */
export const importResultSchema = z.object({
  imported: z.int(),
  duplicates: z.int().describe('Entries that are here already, which are left as they are'),
  newQueues: z
    .array(z.string())
    .optional()
    .describe('The queues that did not exist, and that the import creates. It is left out if there are none'),
});
export type ImportResult = z.output<typeof importResultSchema>;
