import sql, { join } from 'sql-template-tag';
import type { Cause } from '../../core/cause.ts';
import type { EntryStatus } from '../../core/status.ts';
import { type Column, inputOf, type Statement, text, where } from '../statement.ts';
import type { Store } from '../store.ts';
import { groupConditions, type Selection } from './entry-filter.ts';

/** A cause that has been quiet for this long, and has no entry but resolved ones, gives up its place. */
const FORGET_MS = 7 * 86_400_000;

export interface CauseRow extends Cause {
  readonly firstSeenAt: number;
  readonly lastSeenAt: number;
  readonly sampleId: number | null;
  readonly sampleError: string | null;
}

const COLUMNS = sql`c.id, c.queue, c.step, c.code, c.detail, c.pattern`;

export function causesOfQueue(queue: string): Statement<Cause> {
  return { sql: sql`select ${COLUMNS} from reprise_causes c where queue = ${queue}` };
}

export function insertCausesStatement(store: Store, causes: readonly Cause[]): Statement {
  const now = store.now();
  return {
    // In one order, so that two processes cannot wait for each other's rows.
    input: inputOf(
      causes.toSorted((a, b) => (a.id < b.id ? -1 : 1)),
      {
        id: text(({ id }) => id),
        queue: text(({ queue }) => queue),
        step: text(({ step }) => step),
        code: text(({ code }) => code),
        detail: text(({ detail }) => detail),
        pattern: text(({ pattern }) => pattern),
      },
    ),
    sql: sql`
      insert into reprise_causes (id, queue, step, code, detail, pattern, first_seen_at, last_seen_at)
      select id, queue, step, code, detail, pattern, cast(${now} as bigint), cast(${now} as bigint) from input where true
      on conflict do nothing`,
  };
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

/** The entries of each cause and status, in the selected queues. */
export function causeCounts(selection: Selection): Statement<{ causeId: string; status: EntryStatus; count: number }> {
  const conditions = where([...groupConditions(selection), sql`e.cause_id in (select id from reprise_causes)`]);
  return {
    sql: sql`
      select e.cause_id as "causeId", e.status, sum(e.change) as count from reprise_tallies e ${conditions}
      group by e.cause_id, e.status having sum(e.change) > 0`,
  };
}

/** Deletes the causes that no longer explain anything, with their figures. */
export async function forgetCauses(store: Store): Promise<void> {
  const open = join(['retrying', 'pending', 'replaying', 'discarded']);
  const quiet = sql`last_seen_at < ${store.now() - FORGET_MS}`;
  const idle = await store.rows<{ id: string }>({
    sql: sql`
      select id from reprise_causes where ${quiet} and id not in (
        select cause_id from reprise_tallies where cause_id is not null and status in (${open})
        group by cause_id having sum(change) > 0)`,
  });
  const input = causeIdInput(idle.map(({ id }) => id));
  await store.write([
    { input, sql: sql`delete from reprise_causes where id in (select id from input) and ${quiet}` },
    {
      input,
      sql: sql`delete from reprise_rollups where span = 0 and kind = 'cause' and at = 0 and name in (select id from input)`,
    },
  ]);
}
