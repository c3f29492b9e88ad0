import sql from 'sql-template-tag';
import type { EntryStatus } from '../../../core/jobs/status.ts';
import { equalsColumn, equalsInput } from '../../lookups.ts';
import { type Column, type Statement, where } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { CAUSE_COLUMNS, type SeenCause } from './cause-table.ts';
import {
  allConditions,
  entryConditions,
  entrySource,
  groupConditions,
  type Selection,
  startsFromHits,
} from './entry-filter.ts';

export interface CauseRow extends SeenCause {
  readonly sampleId: number | null;
  readonly sampleError: string | null;
}

export interface CauseCount {
  readonly causeId: string;
  readonly status: EntryStatus;
  count: number;
}

export function causeIdInput(ids: readonly string[]): Column[] {
  return [{ name: 'id', type: 'text', values: ids }];
}

export function causeRows(ids: readonly string[]): Statement<CauseRow> {
  return {
    input: causeIdInput(ids),
    sql: sql`
      select ${CAUSE_COLUMNS}, c.first_seen_at as "firstSeenAt", c.last_seen_at as "lastSeenAt", j.id as "sampleId", r.message as "sampleError"
      from input join reprise_causes c on ${equalsInput('c.id', 'id')}
        left join reprise_entries j on ${equalsColumn('j.id', 'c.sample_job_id')}
        left join reprise_errors r on ${equalsColumn('r.id', 'c.sample_error_id')}`,
  };
}

/**
 * Counts the selected entries by cause and status. It uses the stored counts if the filter allows that, and otherwise
 * counts the entries themselves.
 */
export function causeCounts(store: Store, selection: Selection): Statement<CauseCount> {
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
