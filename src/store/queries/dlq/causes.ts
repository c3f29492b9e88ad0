import sql from 'sql-template-tag';
import type { Cause } from '../../../core/dlq/cause.ts';
import type { EntryStatus } from '../../../core/jobs/status.ts';
import { type Column, inputOf, insertInput, integer, type Statement, text, where } from '../../statement.ts';
import type { Store } from '../../store.ts';
import {
  allConditions,
  entryConditions,
  entrySource,
  groupConditions,
  type Selection,
  startsFromHits,
} from './entry-filter.ts';

/** A cause as it is stored. */
export interface SeenCause extends Cause {
  readonly firstSeenAt: number;
  readonly lastSeenAt: number;
  readonly sampleId?: number | null;
  readonly sampleErrorId?: number;
}

export interface CauseRow extends SeenCause {
  readonly sampleId: number | null;
  readonly sampleError: string | null;
}

const COLUMNS = sql`c.id, c.queue, c.step, c.code, c.detail, c.pattern`;

export function causesOfQueue(queue: string): Statement<Cause> {
  return { sql: sql`select ${COLUMNS} from reprise_causes c where queue = ${queue}` };
}

export function insertCausesStatement(causes: readonly SeenCause[]): Statement {
  // In one order, so that two processes cannot wait for each other's rows.
  const input = inputOf(
    causes.toSorted((a, b) => (a.id < b.id ? -1 : 1)),
    {
      id: text(({ id }) => id),
      queue: text(({ queue }) => queue),
      step: text(({ step }) => step),
      code: text(({ code }) => code),
      detail: text(({ detail }) => detail),
      pattern: text(({ pattern }) => pattern),
      first_seen_at: integer(({ firstSeenAt }) => firstSeenAt),
      last_seen_at: integer(({ lastSeenAt }) => lastSeenAt),
      sample_job_id: integer(({ sampleId }) => sampleId ?? null),
      sample_error_id: integer(({ sampleErrorId }) => sampleErrorId ?? null),
    },
  );
  return insertInput('reprise_causes', input, 'on conflict do nothing');
}

export function causeIdInput(ids: readonly string[]): Column[] {
  return [{ name: 'id', type: 'text', values: ids }];
}

export function causeRows(ids: readonly string[]): Statement<CauseRow> {
  return {
    input: causeIdInput(ids),
    sql: sql`
      select ${COLUMNS}, c.first_seen_at as "firstSeenAt", c.last_seen_at as "lastSeenAt", j.id as "sampleId", r.message as "sampleError"
      from input join reprise_causes c on c.id == input.id
        left join reprise_entries j on j.id == c.sample_job_id
        left join reprise_errors r on r.id == c.sample_error_id`,
  };
}

/** Counts the selected entries of each cause and status: from the tallies when they can tell, else one by one. */
export function causeCounts(
  store: Store,
  selection: Selection,
): Statement<{ causeId: string; status: EntryStatus; count: number }> {
  const oneByOne = startsFromHits(selection) || entryConditions(selection).some(Boolean);
  const [source, conditions, count] = oneByOne
    ? [entrySource(store, selection), allConditions(selection), sql`count(*)`]
    : [sql`reprise_tallies e`, groupConditions(selection), sql`sum(e.change)`];
  return {
    sql: sql`
      select e.cause_id as "causeId", e.status, ${count} as count from ${source}
      ${where([...conditions, sql`e.cause_id in (select id from reprise_causes)`])}
      group by e.cause_id, e.status having ${count} > 0`,
  };
}
