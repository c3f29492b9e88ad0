import { z } from 'zod';
import { placementFilterShape } from '../jobs/placement.ts';
import { ENTRY_STATUSES, ERROR_CODES, REASONS, STATUSES } from '../jobs/status.ts';
import { LIMITS } from '../limits.ts';
import { exactText, nameSchema } from '../name.ts';
import { RepriseError } from '../reprise-error.ts';
import { cleanText } from '../text/clean-text.ts';
import { type Refusals, strict, suggest } from '../validate.ts';
import { contentFilterShape } from './content-filter.ts';

// Each schema here also accepts its own output, so that the HTTP API or the CLI can parse a request and pass the result
// to the library.

const NOT_A_TIME = 'must be an RFC 3339 time, such as 2027-01-31T09:00:00Z (in a URL, write + as %2B)';

/** A moment: an RFC 3339 string with its offset, or a `Date`. */
export const timeSchema = z
  .union([z.iso.datetime({ offset: true, error: NOT_A_TIME }), z.date()], { error: NOT_A_TIME })
  .transform((time) => new Date(time));

/**
 * Refuses a period that ends before it starts. It would match nothing, and the user might believe that there is
 * nothing.
 */
export function checkPeriod({ from, to }: { from?: Date; to?: Date }): void {
  if (!from || !to || from <= to) return;
  throw new RepriseError(
    'invalid_input',
    `The period ends before it starts: from (${from.toISOString()}) is after to (${to.toISOString()}).`,
  );
}

/** One status, a list of them (an array, or text with commas), or `all`. */
function statusList<Name extends string>(
  names: readonly Name[],
): z.ZodType<readonly Name[] | 'all', string | readonly Name[]> {
  return z.union([z.string(), z.array(z.enum(names)).min(1).readonly()]).transform((value, context) => {
    if (value === 'all') return value;
    const given = typeof value === 'string' ? value.split(',').map((name) => name.trim()) : value;
    const wrong = given.find((name) => !names.includes(name as Name));
    if (wrong !== undefined) {
      context.addIssue(`"${cleanText(wrong, 40)}" is not a status here. ${suggest(wrong, [...names, 'all'])}`);
    }
    return names.filter((name) => given.includes(name));
  });
}

const searchValue = exactText(LIMITS.searchValueLength);

/** As many ids as a page holds: an array, or text with commas. */
const idList = z
  .union([z.string().transform((text) => text.split(',').map((id) => id.trim())), z.array(z.string()).readonly()])
  .refine((ids) => ids.length <= LIMITS.pageSize, `must be at most ${LIMITS.pageSize} ids`)
  .describe('Only the jobs with these ids, separated by commas');

/**
 * The error messages for paging parameters in a request that has no pages. Users often copy them from a search. `takes`
 * starts the message, and says what the request applies to.
 */
export function noPaging(takes: string): Refusals {
  const reason = `${takes}, so it has no limit, offset or cursor. To take fewer, narrow the filter.`;
  return new Map(['limit', 'offset', 'cursor'].map((name) => [name, reason]));
}

/** What selects DLQ entries. Searching, counting and acting all use this one filter. */
export const filterSchema = strict({
  q: searchValue.optional().describe("Exactly the entry's id, or the value of one of its search keys"),
  status: statusList(ENTRY_STATUSES)
    .optional()
    .describe('One status, a comma-separated list, or all. Default: pending'),
  queue: nameSchema.optional(),
  integrationId: nameSchema.optional().describe('Another name for queue'),
  ...placementFilterShape,
  vendor: nameSchema.optional().describe("The queue's vendor option; by default its kind of destination"),
  pipelineId: nameSchema.optional().describe('The pipeline that the job came through'),
  eventName: searchValue.optional().describe("The payload's event field"),
  eventType: searchValue.optional().describe("The payload's type field"),
  ...contentFilterShape,
  errorCode: z.enum(ERROR_CODES).optional(),
  reason: z.enum(REASONS).optional(),
  step: nameSchema.optional().describe('The step of the latest failure. It may be masked, as in a cause: charge-<n>'),
  causeId: nameSchema.optional(),
  replayId: nameSchema.optional().describe('The bulk replay that last took the entry'),
  everInReplay: nameSchema.optional().describe('A bulk replay that took the entry, whatever has taken it since'),
  auditId: nameSchema.optional().describe('The audit record of the latest action that took the entry'),
  everInAudit: nameSchema
    .optional()
    .describe('The audit record of an action that took the entry, whatever has taken it since'),
  running: z.boolean().optional().describe('Whether an attempt is in flight'),
  from: timeSchema.optional().describe('Inclusive'),
  to: timeSchema.optional().describe('Exclusive'),
  timeField: z.enum(['last_failed_at', 'first_failed_at']).optional().describe('What from and to apply to'),
});
export type Filter = z.input<typeof filterSchema>;
export type ParsedFilter = z.output<typeof filterSchema>;

/** The filter of an action on every match. A discard or a removal can also take jobs that are `queued`. */
export const bulkFilterShape = {
  ...filterSchema.shape,
  status: statusList([...ENTRY_STATUSES, 'queued'])
    .optional()
    .describe(
      'One status, a comma-separated list, or all. A discard or a removal also takes queued, which is no part of all',
    ),
};
export type BulkFilter = z.output<z.ZodObject<typeof bulkFilterShape>>;

export const exportFilterSchema = strict({ ...filterSchema.shape, ids: idList.optional() });
/** What an export takes: a filter, which may also name entries by id. */
export type ExportFilter = z.input<typeof exportFilterSchema>;

export const pageShape = {
  limit: z.int().min(1).max(LIMITS.pageSize).default(50),
  offset: z.int().min(0).default(0),
};

export const pageSchema = strict(pageShape);
/** Which part of a list to give. Default: the first 50. */
export type Page = z.input<typeof pageSchema>;

export const searchSchema = strict({
  ...filterSchema.shape,
  ids: idList.optional(),
  ...pageShape,
  cursor: z
    .string()
    .regex(/^\d{1,15}-\d{1,15}$/, 'must be the cursor from an earlier page')
    .optional()
    .describe('From the page before. Unlike offset, it costs the same at any depth'),
});
export type Search = z.input<typeof searchSchema>;

export const jobSearchSchema = strict({
  q: searchValue.optional().describe("The job's id, or text that its payload contains. It scans"),
  status: statusList(STATUSES).optional().describe('One status, a comma-separated list, or all. Default: all'),
  queue: nameSchema.optional(),
  ...placementFilterShape,
  ...contentFilterShape,
  ids: idList.optional(),
  ...pageShape,
});
export type JobSearch = z.input<typeof jobSearchSchema>;
