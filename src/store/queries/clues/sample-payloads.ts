import sql from 'sql-template-tag';
import type { SampledJob } from '../../../core/clues/sample.ts';
import { searchablePayloadOf } from '../../../core/messages/searchable.ts';
import { inInput } from '../../lookups.ts';
import { idInput, type Statement } from '../../statement.ts';
import type { Store } from '../../store.ts';

/** Reading stops at about this many characters. */
const USUAL_LENGTH = 2_000_000;
/** Large payloads are read beyond that, until there are enough to compare or they reach this length. */
const FEWEST_JOBS = 16;
const GREATEST_LENGTH = 16_000_000;

/** Reads the payloads of these jobs, or of the first of them if they are large. */
export async function readSampledJobs(store: Store, ids: readonly number[]): Promise<SampledJob[]> {
  const jobs: SampledJob[] = [];
  let length = 0;
  for (let start = 0, count = 2; start < ids.length && count > 0; ) {
    const payloads: Statement<SampledJob & { extras: string | null }> = {
      input: idInput(ids.slice(start, start + count)),
      sql: sql`select id, created_at as "createdAt", payload, extras from reprise_jobs where ${inInput('id', 'id')}`,
    };
    const [rows] = await store.lookUp([payloads]);
    for (const row of rows) jobs.push({ id: row.id, createdAt: row.createdAt, payload: searchablePayloadOf(row) });
    start += count;
    length += rows.reduce((sum, { payload }) => sum + payload.length, 0);
    const fitting = (limit: number): number => Math.floor((start * (limit - length)) / Math.max(1, length));
    const wanted = Math.max(fitting(USUAL_LENGTH), Math.min(FEWEST_JOBS - start, fitting(GREATEST_LENGTH)));
    // The first payloads may be smaller than the rest, so each read is only a few times the size of the last.
    count = Math.min(wanted, 4 * start);
  }
  return jobs;
}
