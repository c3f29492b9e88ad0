import sql, { raw, type Sql } from 'sql-template-tag';
import { parseId } from '../../../core/id.ts';
import { inputOf, insertInput, integer, type Statement } from '../../statement.ts';
import type { Store } from '../../store.ts';

// A trigger indexes the targets that an audit record lists. The record of a bulk action does not list its jobs, because
// there may be very many. Their ids are mostly close together, so they are stored as bitmaps, each covering a block of
// consecutive ids.

/** The number of job ids in one block. Stored data depends on this number, so it must not change. */
const BLOCK_JOBS = 48;
const BLOCK = raw(String(BLOCK_JOBS));

/** Lets a bulk action's record be found from each of these jobs. */
export function auditJobsStatement(auditId: number, jobIds: readonly number[]): Statement {
  const blocks = new Map<number, number>();
  for (const id of jobIds) {
    const block = Math.floor(id / BLOCK_JOBS);
    blocks.set(block, (blocks.get(block) ?? 0) + 2 ** (id % BLOCK_JOBS));
  }
  const input = inputOf([...blocks], {
    block: integer(([block]) => block),
    audit_id: integer(() => auditId),
    members: integer(([, members]) => members),
  });
  return insertInput('reprise_audit_blocks', input);
}

/** Selects the `audit_id` of each record that is about a target. */
export function recordsAbout(store: Store, target: string): Sql {
  const jobId = parseId('job', target);
  return jobId === null
    ? sql`${recordsNaming(sql`${target}`)} union all select audit_id from reprise_audit_values
        where targets is not null and ${raw(store.dialect.position)}(targets, ${JSON.stringify(target)}) > 0`
    : recordsAboutJob(sql`cast(${jobId} as ${raw(store.dialect.integer)})`);
}

/** Selects the `audit_id` of each record about the job whose id is the SQL expression `id`. */
export function recordsAboutJob(id: Sql): Sql {
  // As a subquery, the name is made once, and not again for each row of a table small enough to be read whole.
  return sql`
    ${recordsNaming(sql`(select 'job_' || ${id})`)}
    union all select audit_id from reprise_audit_blocks
    where block = ${id} / ${BLOCK} and (members >> cast(${id} % ${BLOCK} as integer)) & 1 = 1`;
}

/** Selects the `audit_id` of each record that lists the expression `target` among its own targets. */
export function recordsNaming(target: Sql): Sql {
  return sql`select audit_id from reprise_audit_targets where target = ${target}`;
}
