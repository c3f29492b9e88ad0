import type { Query } from '../stores/store-under-test.ts';

const OUTCOMES = ['succeeded', 'failed', 'aborted', 'lease_lost'];

/**
 * Selects each count that the store keeps, and the negated recount from the rows. For each name, the sum must be zero.
 */
const TERMS = `
  select queue || ' ' || status || coalesce(' ' || cause_id, '') as name, sum(change) as change
    from reprise_tallies group by 1
  union all
  select j.queue || ' ' || coalesce(e.status, case when l.id is null then 'succeeded' else 'queued' end)
      || coalesce(' ' || e.cause_id, ''), -count(*)
    from reprise_jobs j left join reprise_live l on l.id = j.id left join reprise_entries e on e.id = j.id group by 1
  union all
  select 'error ' || id, refs from reprise_errors
  union all
  select 'error ' || error_id, -count(*) from reprise_attempts where error_id is not null group by error_id
  union all
  select j.queue || ' attempts ' || a.outcome, -count(*)
    from reprise_attempts a join reprise_jobs j on j.id = a.job_id group by 1`;

/**
 * Selects the charts' totals, from both the rollups and the deltas that are not yet merged into them. It is one
 * statement, because a worker may be merging them at the same time.
 */
const CHARTS = `
  select '[{"kind":"queue","queue":"' || queue || '","figures":' || figures || '}]' as lines
    from reprise_rollups where span = 0 and kind = 'queue'
  union all
  select lines from reprise_activity`;

interface ChartLine {
  readonly kind: string;
  readonly queue: string;
  readonly figures: Record<string, number>;
}

/** Says which rollups differ from a recount: of jobs, of the uses of each stored error, and of attempts. */
export async function findMiscounts(query: Query): Promise<string[]> {
  const excess = new Map<string, number>();
  const add = (name: string, change = 0): unknown => excess.set(name, (excess.get(name) ?? 0) + change);
  for (const { name, change } of await query<{ name: string; change: number }>(TERMS)) add(name, change);
  for (const { lines } of await query<{ lines: string }>(CHARTS)) {
    for (const { kind, queue, figures } of JSON.parse(lines) as ChartLine[]) {
      if (kind === 'queue') for (const outcome of OUTCOMES) add(`${queue} attempts ${outcome}`, figures[outcome]);
    }
  }
  return [...excess].flatMap(([name, by]) => (by === 0 ? [] : [`The count of ${name} is off by ${by}`]));
}
