import { z } from 'zod';
import { bulkFilterShape, filterSchema, noPaging, timeSchema } from '../core/dlq/filter.ts';
import { STATUSES } from '../core/jobs/status.ts';
import { LIMITS } from '../core/limits.ts';
import { nameSchema } from '../core/name.ts';
import { canarySchema, rateSchema } from '../core/replays/replay-pace.ts';
import { stepPlanSchema } from '../core/steps/step-view.ts';
import { strict } from '../core/validate.ts';

// The requests and results of operator actions.

/** An optional check for an action on one job: the action is refused if the entry's version has changed. */
export const conditionSchema = strict({
  ifVersion: z
    .int()
    .min(0)
    .optional()
    .describe("The entry's version as you saw it. If an operator has acted on it since, the action is refused"),
});
export type Condition = z.input<typeof conditionSchema>;

const targetSchema = z.union([nameSchema, strict({ id: nameSchema, ...conditionSchema.shape })], {
  error: "must be a job's id, or an object with its id and the version that you saw",
});
/** A job to act on: its id, or its id with a condition. */
export type Target = z.input<typeof targetSchema>;

export const idsSchema = z.array(targetSchema).max(LIMITS.selectedIds);

/** What an action on selected jobs did to each. */
export const selectedResultSchema = z.object({
  results: z.array(
    z.object({
      id: z.string(),
      ok: z.boolean(),
      status: z.enum(STATUSES).nullable().describe('Its status now; null if it was removed or never existed'),
      version: z.int().optional().describe('The version that the action gave its entry'),
      unchanged: z.literal(true).optional().describe('It was discarded already, so an undo should leave it out'),
      error: z.object({ code: z.string(), message: z.string() }).optional(),
    }),
  ),
});
export type SelectedResult = z.output<typeof selectedResultSchema>;

/** The options of a replay that make it run steps again which are done. Without them, a replay resumes. */
export const rerunShape = {
  fromStep: z
    .string()
    .min(1, 'must not be empty')
    .max(1000)
    .optional()
    .describe('Runs this step again, with every step that first started after it'),
  restart: z.boolean().optional().describe('Runs every step again'),
};

export const rerunOptionsSchema = strict(rerunShape);

export const replayOptionsSchema = strict({
  ...conditionSchema.shape,
  ...rerunShape,
  payload: z.unknown().optional().describe('A corrected payload to send instead'),
});

export const importOptionsSchema = strict({
  dryRun: z.boolean().optional().describe('Checks and counts, and stores nothing'),
});

const LONGEST_WAITING = noPaging(`This action takes the ${LIMITS.retryWaiting} matches that have waited longest`);
const EVERY_MATCH = noPaging('This action takes every match');

export const retryWaitingSchema = strict({ filter: strict(filterSchema.shape, LONGEST_WAITING).default({}) });
export type RetryWaitingRequest = z.input<typeof retryWaitingSchema>;

export const retryWaitingResultSchema = z.object({ queued: z.int(), remaining: z.int() });
export type RetryWaitingResult = z.output<typeof retryWaitingResultSchema>;

/** An action on everything that matches. It needs `dryRun` or `confirmCount`. */
export const matchingSchema = strict({
  filter: strict(bulkFilterShape, EVERY_MATCH).default({}),
  dryRun: z.boolean().optional().describe('Counts, and changes nothing'),
  confirmCount: z.int().min(0).optional().describe('The number of matching entries, as the dry run counted them'),
  asOf: timeSchema
    .optional()
    .describe(
      'The time that the dry run returned. Entries that failed later, and queued jobs that were added later, are left out, and a smaller count is accepted',
    ),
});
export type MatchingRequest = z.input<typeof matchingSchema>;

export const replayMatchingSchema = strict({
  ...matchingSchema.shape,
  ...rerunShape,
  rate: rateSchema.optional().describe('Entries a second, at most. Default 100'),
  canary: canarySchema
    .optional()
    .describe('Entries to send first, spread over the causes. A cause goes on only if 80% of its canaries succeed'),
  patch: z
    .unknown()
    .optional()
    .describe('Changes each payload before it is sent. An object is a JSON Merge Patch, and a list is a JSON Patch'),
  replayId: nameSchema
    .optional()
    .describe(
      'Adds the entries to an earlier replay, with its rate, canary and patch. Entries that it has already taken are left out',
    ),
});
export type ReplayMatchingRequest = z.input<typeof replayMatchingSchema>;

const patchPreviewSchema = z.object({
  id: z.string(),
  before: z.unknown(),
  after: z.unknown().describe('The same as before if the patch changes nothing, was applied already or is rejected'),
  beforeText: z.string().describe('The exact text of before'),
  afterText: z.string().describe('The exact text of after'),
  rejection: z.string().nullable().describe('Why this entry would stay pending'),
});
/** What a patch would do to one entry. */
export type PatchPreview = z.output<typeof patchPreviewSchema>;

/** What a dry run found. */
export const dryRunSchema = z.object({
  matched: z.int(),
  dryRun: z.literal(true),
  maxPerRequest: z.int(),
  asOf: z.date(),
  steps: z.array(stepPlanSchema).optional().describe('For a replay of entries that have steps: which would run again'),
  preview: z.array(patchPreviewSchema).optional().describe('With a patch: what it would do to the first few entries'),
});
export type DryRun = z.output<typeof dryRunSchema>;

const doneSchema = z.object({
  matched: z.int(),
  remaining: z.int().describe('Matched, but not taken by this request'),
  applying: z
    .int()
    .optional()
    .describe('Only from a Cloudflare Worker: how many of those taken are left to later runs'),
});

export const matchingResultSchemas = {
  replay: doneSchema.extend({ queued: z.int(), replayId: z.string().nullable().describe('Null when nothing matched') }),
  discard: doneSchema.extend({
    discarded: z.int(),
    auditId: z.string().describe('As the filter of an undo, it selects this discard and no other'),
  }),
  restore: doneSchema.extend({ restored: z.int() }),
  undo: doneSchema.extend({ undone: z.int() }),
  remove: doneSchema.extend({ removed: z.int() }),
};

/** The things that an operator can do to jobs. */
export type Verb = keyof typeof matchingResultSchemas;

/** What a `…Matching` call gives: a `DryRun` if that was asked for, else its result. */
export type MatchingResult<V extends Verb, Request = MatchingRequest> = Request extends { dryRun: true }
  ? DryRun
  : Request extends { dryRun?: false; confirmCount: number }
    ? z.output<(typeof matchingResultSchemas)[V]>
    : DryRun | z.output<(typeof matchingResultSchemas)[V]>;
