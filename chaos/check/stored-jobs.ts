import type { Query } from '../stores/store-under-test.ts';

const PAGE = 10_000;

/** A job as the tables have it. */
export interface StoredJob {
  readonly id: number;
  readonly queue: string;
  readonly payload: string;
  readonly createdAt: number;
  /**
   * The job's id if it has a row in `reprise_live`, which means that an attempt is scheduled or running. Otherwise
   * null.
   */
  readonly live: number | null;
  /** The status of its DLQ entry, if it has one. */
  readonly entry: string | null;
  readonly reason: string | null;
  /** How often it is listed among the jobs that succeeded without ever failing. */
  successes: number;
  /** The outcome of each attempt, from the first. */
  outcomes: (string | undefined)[];
}

/** Reads every job, a page at a time. */
export async function* readStoredJobs(query: Query): AsyncGenerator<StoredJob[]> {
  const successes = new Map<number, number>();
  for (const { ids } of await query<{ ids: string }>('select ids from reprise_successes')) {
    for (const id of JSON.parse(ids) as number[]) successes.set(id, (successes.get(id) ?? 0) + 1);
  }
  for (let after = 0; ; ) {
    const [page] = await query<{ last: number | null }>(
      `select max(id) as last from (select id from reprise_jobs where id > ${after} order by id limit ${PAGE}) as page`,
    );
    if (!page?.last) return;
    const inPage = `between ${after + 1} and ${page.last}`;
    const jobs = await query<StoredJob>(`
      select j.id, j.queue, j.payload, j.created_at as "createdAt", l.id as live, e.status as entry, e.reason
      from reprise_jobs j
      left join reprise_live l on l.id = j.id left join reprise_entries e on e.id = j.id and e.id ${inPage}
      where j.id ${inPage}`);
    const attempts = await query<{ id: number; number: number; outcome: string }>(
      `select job_id as id, number, outcome from reprise_attempts where job_id ${inPage}`,
    );
    const outcomes = new Map(jobs.map(({ id }) => [id, [] as string[]]));
    for (const { id, number, outcome } of attempts) (outcomes.get(id) ?? [])[number - 1] = outcome;
    for (const job of jobs) {
      job.outcomes = outcomes.get(job.id) ?? [];
      job.successes = successes.get(job.id) ?? 0;
    }
    yield jobs;
    after = page.last;
  }
}
