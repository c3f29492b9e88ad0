import { z } from 'zod';
import { filterSchema, jobSearchSchema, noPaging } from '../dlq/filter.ts';
import { RepriseError } from '../reprise-error.ts';
import { strict } from '../validate.ts';

const eraseFilterSchema = strict(
  { ...filterSchema.shape, status: jobSearchSchema.shape.status, ids: jobSearchSchema.shape.ids },
  noPaging('An erasure takes every match'),
);
export type EraseFilter = z.output<typeof eraseFilterSchema>;

export const eraseSchema = strict({
  filter: eraseFilterSchema,
  dryRun: z.boolean().optional().describe('Only counts'),
  confirmCount: z.int().min(0).optional().describe('The number of matches that the dry run gave. It may be 0'),
});
/** Which jobs to erase, and either a dry run or the count that one gave. */
export type EraseRequest = z.input<typeof eraseSchema>;

export const erasureSchema = z.object({
  dryRun: z.boolean(),
  matched: z.int().describe('The jobs that match, in every status'),
  erased: z.int(),
  skipped: z.int().describe('The matching jobs that are running. Erase again when their attempts have ended'),
  remaining: z.int().describe("The other matching jobs that are left. It is 0 unless a Worker's limits were reached"),
  otherMentions: z
    .int()
    .describe('The jobs that do not match q, but whose body, headers or origin contain its text. They are kept'),
  otherMentionIds: z.array(z.string()).describe('The ids of up to 10 of those'),
  warning: z.string().nullable().describe('Why erased bytes may still be in the SQLite file or its log'),
});
/** What an erasure did, or in a dry run would do. */
export type Erasure = z.output<typeof erasureSchema>;

/** These narrow an erasure, but alone they would take the jobs of everyone. */
const ONLY_NARROWING = ['status', 'running', 'timeField'];

/** Refuses a filter that names nothing to erase. */
export function checkEraseFilter(filter: EraseFilter): void {
  const isGiven = (value: unknown): boolean => (Array.isArray(value) ? value.length > 0 : value !== undefined);
  if (Object.entries(filter).some(([name, value]) => isGiven(value) && !ONLY_NARROWING.includes(name))) return;
  throw new RepriseError(
    'invalid_input',
    'Erasure cannot be undone, so its filter must say whose jobs to erase, for example with q, where, group or queue.',
  );
}
