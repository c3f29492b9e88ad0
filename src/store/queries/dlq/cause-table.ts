import sql, { type Sql } from 'sql-template-tag';
import type { Cause } from '../../../core/dlq/cause.ts';
import { inputOf, insertInput, integer, type Statement, text } from '../../statement.ts';

/** A cause as it is stored. */
export interface SeenCause extends Cause {
  readonly firstSeenAt: number;
  readonly lastSeenAt: number;
  readonly sampleId?: number | null;
  readonly sampleErrorId?: number;
}

export const CAUSE_COLUMNS: Sql = sql`c.id, c.queue, c.step, c.code, c.detail, c.pattern, c.reply`;

export function causesOfQueue(queue: string): Statement<Cause> {
  return { sql: sql`select ${CAUSE_COLUMNS} from reprise_causes c where queue = ${queue}` };
}

export function insertCausesStatement(causes: readonly SeenCause[]): Statement {
  // Insert the causes in sorted order, so that two processes cannot deadlock.
  const input = inputOf(
    causes.toSorted((a, b) => (a.id < b.id ? -1 : 1)),
    {
      id: text(({ id }) => id),
      queue: text(({ queue }) => queue),
      step: text(({ step }) => step),
      code: text(({ code }) => code),
      detail: text(({ detail }) => detail),
      pattern: text(({ pattern }) => pattern),
      reply: text(({ reply }) => reply),
      first_seen_at: integer(({ firstSeenAt }) => firstSeenAt),
      last_seen_at: integer(({ lastSeenAt }) => lastSeenAt),
      sample_job_id: integer(({ sampleId }) => sampleId ?? null),
      sample_error_id: integer(({ sampleErrorId }) => sampleErrorId ?? null),
    },
  );
  return insertInput('reprise_causes', input, 'on conflict do nothing');
}
