import sql, { raw } from 'sql-template-tag';
import type { ErasedValues } from '../../../core/erasure/erased-values.ts';
import { groupBy } from '../../../core/group-by.ts';
import { type Move, NO_LEASE } from '../../../core/jobs/job-state.ts';
import { deleteInput } from '../../delete-input.ts';
import { equalsColumn, inInput } from '../../lookups.ts';
import { retryOnConflict } from '../../retry-on-conflict.ts';
import { idInput, inputOf, integer, type Statement, text } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { moveStatements } from '../jobs/apply-moves.ts';
import { readJobStates } from '../jobs/job-states.ts';

/** A row of `reprise_keys`. */
export interface JobKey {
  readonly queue: string;
  readonly name: string;
  readonly jobId: number;
}

/** No index finds a job's keys, so each read goes through the whole table, for as many ids as D1's statements can hold. */
const IDS_IN_READ = 8000;

/** The deduplication and idempotency keys of these jobs, by the job's id. */
export async function readKeysOf(store: Store, ids: readonly number[]): Promise<Map<number, JobKey[]>> {
  const reads: Statement<JobKey>[] = [];
  for (let start = 0; start < ids.length; start += IDS_IN_READ) {
    const list = raw(ids.slice(start, start + IDS_IN_READ).join(','));
    reads.push({ sql: sql`select queue, name, job_id as "jobId" from reprise_keys where job_id in (${list})` });
  }
  return groupBy((await store.scan(reads)).flat(), ({ jobId }) => jobId);
}

/** Deletes the keys that still belong to the same jobs. */
export function deleteKeysStatement(store: Store, keys: readonly JobKey[]): Statement {
  const input = inputOf(keys, {
    name: text(({ name }) => name),
    queue: text(({ queue }) => queue),
    job_id: integer(({ jobId }) => jobId),
  });
  return deleteInput(store.dialect, 'reprise_keys', input);
}

/**
 * Deletes those of the jobs that are not running, and counts the others. What identified the deleted jobs is added to
 * `values`.
 */
export async function eraseJobs(
  store: Store,
  ids: readonly number[],
  keys: ReadonlyMap<number, readonly JobKey[]>,
  values: ErasedValues,
): Promise<{ moves: Move[]; skipped: number }> {
  const moves: Move[] = [];
  let skipped = 0;
  for (let left = ids; left.length > 0; ) {
    let count = left.length;
    await retryOnConflict(async (isRepeat) => {
      // Workers claim waiting jobs all the time, and one claim undoes the whole write. So fewer are tried each time.
      if (isRepeat) count = Math.ceil(count / 4);
      const jobs = [...(await readJobStates(store, left.slice(0, count))).values()];
      const removals = jobs.filter(({ token }) => token === NO_LEASE).map((from) => ({ from, to: null }));
      await erase(store, removals, keys, values);
      moves.push(...removals);
      skipped += jobs.length - removals.length;
    });
    left = left.slice(count);
  }
  return { moves, skipped };
}

async function erase(
  store: Store,
  removals: readonly Move[],
  keys: ReadonlyMap<number, readonly JobKey[]>,
  values: ErasedValues,
): Promise<void> {
  if (removals.length === 0) return;
  const ids = removals.map(({ from }) => from.id);
  const input = idInput(ids);
  const searchKeys: Statement<{ keys: string }> = {
    input,
    sql: sql`select keys from reprise_search_keys where ${inInput('id', 'id')}`,
  };
  const errors: Statement<{ id: number; refs: number; message: string; uses: number }> = {
    input,
    sql: sql`
      select r.id, r.refs, r.message, used.count as uses
      from (select error_id, count(*) as count from reprise_attempts where ${inInput('job_id', 'id')} group by error_id) as used
        join reprise_errors r on ${equalsColumn('r.id', 'used.error_id')}`,
  };
  const [keyRows, errorRows] = await store.read([searchKeys, errors]);
  await store.write([
    ...(await moveStatements(store, removals)),
    { input, sql: sql`delete from reprise_revisions where ${inInput('job_id', 'id')}` },
    { input, sql: sql`delete from reprise_successors where ${inInput('job_id', 'id')}` },
    deleteKeysStatement(
      store,
      ids.flatMap((id) => keys.get(id) ?? []),
    ),
  ]);
  for (const row of keyRows)
    for (const value of Object.values<string>(JSON.parse(row.keys))) values.addIdentifier(value);
  for (const { from } of removals) if (from.orderKey !== null) values.addIdentifier(from.orderKey);
  // A driver may run the read in parts, and then gives one error several times.
  for (const parts of groupBy(errorRows, ({ id }) => id).values()) {
    const [{ refs, message }] = parts as [(typeof parts)[number]];
    if (parts.reduce((sum, { uses }) => sum + uses, 0) >= refs) values.addError(message);
  }
}
