import type { z } from 'zod';
import { pageShape, timeSchema } from '../dlq/filter.ts';
import { nameSchema } from '../name.ts';
import { strict } from '../validate.ts';
import { auditItemSchema } from './audit-view.ts';

/** What selects audit records. The parameters combine with AND, and all but `actor` match exactly. */
export const auditSearchSchema = strict({
  actor: nameSchema
    .optional()
    .describe('Such as user:NAME or token:NAME. If no actor is exactly this, case is ignored and NAME alone will do'),
  action: nameSchema.optional().describe('Such as discard or replay_matching'),
  outcome: auditItemSchema.shape.outcome.optional(),
  target: nameSchema.optional().describe('A job, replay, queue, user or token that the action named or took in bulk'),
  from: timeSchema.optional().describe('Inclusive'),
  to: timeSchema.optional().describe('Exclusive'),
  ...pageShape,
});
export type AuditSearch = z.input<typeof auditSearchSchema>;
export type ParsedAuditSearch = z.output<typeof auditSearchSchema>;
