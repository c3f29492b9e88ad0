import sql, { type Sql } from 'sql-template-tag';
import { isSettling } from '../../../core/bridges/settling.ts';
import { currentKeys } from '../../../core/dlq/earlier-keys.ts';
import type { Entry } from '../../../core/dlq/entry-view.ts';
import { formatId } from '../../../core/id.ts';
import { equalsColumn, inInput } from '../../lookups.ts';
import { idInput, type Statement } from '../../statement.ts';
import { SHOWN_VERSION } from '../jobs/job-states.ts';

type Plain = 'status' | 'queue' | 'vendor' | 'pipelineId' | 'eventName' | 'eventType' | 'error' | 'errorCode';
type AlsoPlain = 'errorDetail' | 'reason' | 'step' | 'causeId' | 'attempts' | 'retriesUsed' | 'maxRetries' | 'version';

export interface EntryRow extends Pick<Entry, Plain | AlsoPlain | 'group' | 'orderKey'> {
  id: number;
  token: number | null;
  searchKeys: string | null;
  dueAt: number | null;
  replayId: number | null;
  firstFailedAt: number;
  lastFailedAt: number;
}

/** The entries whose ids `chosen` selects, latest failure first. */
export function entryRows(chosen: Sql): Statement<EntryRow> {
  return {
    sql: sql`
      select e.id, e.status, ${SHOWN_VERSION} as version, l.token, e.queue, q.vendor, e.pipeline_id as "pipelineId", e.event_name as "eventName",
        e.event_type as "eventType", k.keys as "searchKeys", r.message as error, e.error_code as "errorCode",
        r.detail as "errorDetail", e.reason, e.step, e.cause_id as "causeId", e.attempts,
        e.retries_used as "retriesUsed", e.max_retries as "maxRetries", l.due_at as "dueAt", e.replay_id as "replayId",
        e.group_name as "group", e.order_key as "orderKey", e.first_failed_at as "firstFailedAt", e.last_failed_at as "lastFailedAt"
      from (${chosen}) as chosen cross join reprise_entries e
        left join reprise_search_keys k on ${equalsColumn('k.id', 'e.id')}
        left join reprise_live l on ${equalsColumn('l.id', 'e.id')}
        left join reprise_errors r on ${equalsColumn('r.id', 'e.error_id')}
        left join reprise_queues q on ${equalsColumn('q.name', 'e.queue')}
      where ${equalsColumn('e.id', 'chosen.id')}
      order by e.last_failed_at desc, e.id desc`,
  };
}

export function entryRow(id: number): Statement<EntryRow> {
  return entryRows(sql`select id from reprise_entries where id = ${id}`);
}

export function entryRowsById(ids: readonly number[]): Statement<EntryRow> {
  return { ...entryRows(sql`select id from input`), input: idInput(ids) };
}

/** What only an export shows, for those of the entries that have any of it. */
export function exportOnlyRows(
  ids: readonly number[],
): Statement<{ id: number; snoozeState: string | null; orderPosition: number | null }> {
  return {
    input: idInput(ids),
    sql: sql`
      select id, snooze_state as "snoozeState", order_position as "orderPosition" from reprise_entries
      where ${inInput('id', 'id')} and (snooze_state is not null or order_position is not null)`,
  };
}

export function toEntry(row: EntryRow): Entry {
  const { id, token, searchKeys, dueAt, replayId, firstFailedAt, lastFailedAt } = row;
  const keys = currentKeys(JSON.parse(searchKeys ?? '{}'));
  const running = Boolean(token);
  const settling = isSettling({ dueAt });
  // The fields are written out, because spreading them is many times slower and an export does this for every entry.
  const entry: Entry = {
    id: formatId('job', id),
    status: row.status,
    version: row.version,
    queue: row.queue,
    vendor: row.vendor,
    pipelineId: row.pipelineId,
    eventName: row.eventName,
    eventType: row.eventType,
    error: row.error,
    errorCode: row.errorCode,
    errorDetail: row.errorDetail,
    reason: row.reason,
    step: row.step,
    causeId: row.causeId,
    attempts: row.attempts,
    retriesUsed: row.retriesUsed,
    maxRetries: row.maxRetries,
    group: row.group,
    orderKey: row.orderKey,
    running,
    integrationId: row.queue,
    messageId: keys.message_id ?? keys.messageId ?? null,
    anonymousId: keys.anonymous_id ?? keys.anonymousId ?? null,
    userId: keys.user_id ?? keys.userId ?? null,
    searchKeys: Object.entries(keys).map(([path, value]) => ({ path, value })),
    nextRetryAt: dueAt === null || running || settling ? null : new Date(dueAt),
    replayId: replayId === null ? null : formatId('replay', replayId),
    firstFailedAt: new Date(firstFailedAt),
    lastFailedAt: new Date(lastFailedAt),
  };
  if (settling) entry.settling = true;
  return entry;
}
