import sql, { raw, type Sql } from 'sql-template-tag';
import { causeOf, OTHER_REPLIES, restOfGroup, restOfQueue, withReply } from '../../../core/dlq/cause.ts';
import { replyReason } from '../../../core/dlq/reply-reason.ts';
import type { Failure } from '../../../core/jobs/failure.ts';
import { equalsColumn, inInput } from '../../lookups.ts';
import type { Statement } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { foldAllActivity } from '../stats/rollups.ts';
import { insertCausesStatement, type SeenCause } from './cause-table.ts';
import { causeIdInput } from './causes.ts';

/** A cause is deleted when it has not been seen for this long and all its entries are resolved. */
const FORGET_MS = 7 * 86_400_000;

const inUse = (statuses: string): Sql =>
  raw(
    `select cause_id from reprise_tallies where cause_id is not null ${statuses} group by cause_id having sum(change) > 0`,
  );

const WITH_ENTRIES = inUse('');
const WITH_OPEN_ENTRIES = inUse(`and status <> 'resolved'`);

/**
 * Deletes unused causes and their all-time figures. A cause is unused if it is older than `FORGET_MS` allows, or if its
 * entries and its sample error have all been deleted.
 */
export async function forgetCauses(store: Store): Promise<void> {
  // Update the causes' last-seen times and samples first, because the query below depends on them.
  await foldAllActivity(store);
  const [idle] = await store.scan([
    {
      sql: sql`
        select id from reprise_causes c
        where (last_seen_at < ${store.now() - FORGET_MS} and id not in (${WITH_OPEN_ENTRIES}))
          or (sample_error_id is not null and id not in (${WITH_ENTRIES})
            and not exists (select 1 from reprise_errors r where ${equalsColumn('r.id', 'c.sample_error_id')}))`,
    } as Statement<{ id: string }>,
  ]);
  if (idle.length === 0) return;
  const input = causeIdInput(idle.map(({ id }) => id));
  await store.write([
    { input, sql: sql`delete from reprise_causes where ${inInput('id', 'id')}` },
    {
      input,
      sql: sql`delete from reprise_rollups where span = 0 and kind = 'cause' and at = 0 and ${inInput('name', 'id')}`,
    },
  ]);
  store.causes.reset();
}

type LatestFailure = Omit<SeenCause, 'pattern' | 'reply' | 'code'> &
  Pick<Failure, 'code' | 'message'> & { readonly notes: string | null; readonly payload: string };

/**
 * Recreates the causes that unresolved entries refer to but that are missing from the table. That happens after an
 * upgrade from an older schema, and when a cause is deleted while another process still has it in its cache.
 */
export async function restoreCauses(store: Store): Promise<void> {
  const lacking: Statement<{ id: string }> = {
    sql: sql`select cause_id as id from (${WITH_OPEN_ENTRIES}) as used where cause_id not in (select id from reprise_causes)`,
  };
  const [missing] = await store.scan([lacking]);
  const latest: Statement<LatestFailure> = {
    input: causeIdInput(missing.map(({ id }) => id)),
    sql: sql`
      select c.cause_id as id, e.queue, r.step, r.code, r.detail, r.message, c.first_at as "firstSeenAt",
        c.last_at as "lastSeenAt", e.id as "sampleId", r.id as "sampleErrorId",
        (select payload from reprise_jobs j where ${equalsColumn('j.id', 'e.id')}) as payload,
        (select notes from reprise_attempts a where ${equalsColumn('a.job_id', 'e.id')} and a.error_id = e.error_id
          order by a.number desc limit 1) as notes
      from (
        select cause_id, max(id) as id, min(first_failed_at) as first_at, max(last_failed_at) as last_at
        from reprise_entries where ${inInput('cause_id', 'id')} group by cause_id
      ) as c join reprise_entries e on ${equalsColumn('e.id', 'c.id')} join reprise_errors r on ${equalsColumn('r.id', 'e.error_id')}`,
  };
  const [failures] = await store.scan([latest]);
  await store.write([insertCausesStatement(failures.map(describe))]);
}

function describe({ message, notes, payload, ...seen }: LatestFailure): SeenCause {
  const own = causeOf(seen.queue, seen.step, seen.code, seen.detail, message);
  const { response } = JSON.parse(notes ?? '{}');
  const replied = withReply(own, response ? replyReason(response, payload) : null);
  const others = [own, withReply(own, OTHER_REPLIES), restOfGroup(own), restOfQueue(own)];
  const cause = others.find(({ id }) => id === seen.id) ?? replied;
  return { ...seen, ...cause, id: seen.id };
}
