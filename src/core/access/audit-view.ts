import { z } from 'zod';

/** One operator action. */
export const auditItemSchema = z.object({
  id: z.string(),
  at: z.date(),
  actor: z.string(),
  action: z.string(),
  outcome: z.enum(['done', 'dry_run', 'refused']),
  count: z.int().describe('How many jobs it intended to change; for a dry run or a refusal, how many matched'),
  filter: z.record(z.string(), z.unknown()).nullable(),
  targets: z.array(z.string()).describe('The jobs, queue or replay that it named'),
  message: z.string().nullable().describe('Why it was refused, why a replay halted, or that a replay had a patch'),
});
export type AuditItem = z.output<typeof auditItemSchema>;
