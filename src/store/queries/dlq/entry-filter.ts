import sql, { join, raw, type Sql } from 'sql-template-tag';
import { hasContentFilter } from '../../../core/dlq/content-filter.ts';
import type { ParsedFilter } from '../../../core/dlq/filter.ts';
import { formatId, parseId } from '../../../core/id.ts';
import { ENTRY_STATUSES, type EntryStatus } from '../../../core/jobs/status.ts';
import { equalsColumn } from '../../lookups.ts';
import { where } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { recordsAboutJob, recordsNaming } from '../access/audit-targets.ts';
import { READ_ACTION } from '../access/payload-reads.ts';
import { queueInScope, type ResolvedScope } from '../access/resolved-scope.ts';
import { jobIdList } from './job-id-list.ts';
import { entriesWithKey } from './search-keys.ts';

/** A filter with an explicit list of statuses, and any further conditions that an action adds. */
export interface Selection extends Omit<ParsedFilter, 'status'> {
  readonly statuses: readonly EntryStatus[];
  /** Whether a bulk action also takes the `queued` jobs that match. `statuses` may then be empty. */
  readonly queued?: boolean;
  readonly ids?: readonly string[];
  /** The caller's scope, if it has one. */
  readonly scope?: ResolvedScope;
  readonly asOf?: { readonly field: 'last_failed_at' | 'first_failed_at'; readonly time: number };
  /** Leaves out the entries whose latest replay is this one. */
  readonly notOfReplay?: number;
  /** Only entries that nothing has moved after this time. */
  readonly unchangedSince?: number;
  /** Only entries that, at this time, still wait for a retry of their own schedule. */
  readonly waitingAt?: number;
}

type Conditions = (Sql | false | undefined)[];

const LEASED_IDS = sql`select id from reprise_live where token <> 0`;

/**
 * The conditions on status, queue and cause. They work on `reprise_entries` and on `reprise_tallies`, with the alias
 * `e`.
 */
export function groupConditions(selection: Selection): Conditions {
  return [statusCondition(selection), ...queueAndCauseConditions(selection)];
}

function statusCondition({ statuses }: Selection): Sql {
  return sql`e.status in (${join([...statuses])})`;
}

export function queueAndCauseConditions(selection: Selection): Conditions {
  return [...queueConditions(selection, 'e'), equals('cause_id', selection.causeId)];
}

/** The conditions on the `queue` column of the table with this alias. */
export function queueConditions({ queue, integrationId, vendor, scope }: Selection, alias: string): Conditions {
  const column = raw(`${alias}.queue`);
  return [
    queueInScope(scope, `${alias}.queue`),
    ...[queue, integrationId].map((name) => name !== undefined && sql`${column} = ${name}`),
    vendor !== undefined && sql`${column} in (select name from reprise_queues where vendor = ${vendor})`,
  ];
}

/** The conditions on the group and the order key of the job, live row or entry with this alias. */
export function placementConditions(
  { group, orderKey, scope }: Pick<Selection, 'group' | 'orderKey' | 'scope'>,
  alias: string,
): Conditions {
  return [
    ...[...new Set([group, scope?.group])].map((name) => name !== undefined && sql`${raw(alias)}.group_name = ${name}`),
    orderKey !== undefined && sql`${raw(alias)}.order_key = ${orderKey}`,
  ];
}

/**
 * The conditions that need the entry `e` itself, and cannot use the stored counts. The search text `q` is handled
 * separately.
 */
export function entryConditions(selection: Selection): Conditions {
  if (hasContentFilter(selection)) throw new Error('SQL cannot apply where and text. Use read-selected.ts');
  const { running, from, to, asOf, replayId, auditId, notOfReplay, unchangedSince, waitingAt } = selection;
  const time = raw(`e.${selection.timeField ?? 'last_failed_at'}`);
  return [
    selection.ids && sql`e.id in (${jobIdList(selection.ids)})`,
    ...placementConditions(selection, 'e'),
    equals('pipeline_id', selection.pipelineId),
    equals('event_name', selection.eventName),
    equals('event_type', selection.eventType),
    equals('error_code', selection.errorCode),
    equals('reason', selection.reason),
    selection.step !== undefined && failedInStep(selection.step),
    replayId !== undefined && equals('replay_id', parseId('replay', replayId) ?? 0),
    selection.everInReplay !== undefined && everTakenBy(parseId('replay', selection.everInReplay) ?? 0),
    auditId !== undefined && lastMovedBy(parseId('audit', auditId) ?? 0),
    selection.everInAudit !== undefined && everMovedBy(parseId('audit', selection.everInAudit) ?? 0),
    running !== undefined && sql`e.id ${raw(running ? 'in' : 'not in')} (${LEASED_IDS})`,
    // The last failure is never before the first, so the second condition is always implied. It lets the query use the
    // index.
    from && sql`${time} >= ${from.getTime()} and e.last_failed_at >= ${from.getTime()}`,
    to && sql`${time} < ${to.getTime()}`,
    asOf && sql`${raw(`e.${asOf.field}`)} <= ${asOf.time}`,
    notOfReplay !== undefined && sql`e.replay_id is distinct from ${notOfReplay}`,
    unchangedSince !== undefined && sql`e.changed_at <= ${unchangedSince}`,
    // Look the live row up by its id only. With more conditions and outdated statistics, PostgreSQL reads every waiting
    // job for each entry.
    waitingAt !== undefined &&
      sql`e.replay_id is null
        and (select case when token = 0 then due_at end from reprise_live where ${equalsColumn('id', 'e.id')}) > ${waitingAt}`,
  ];
}

/**
 * Whether the query can start from a short list of ids (the "hits"): the given ids, the results of `q`, or the running
 * jobs.
 */
export function startsFromHits({ ids, q, running }: Selection): boolean {
  return ids !== undefined || q !== undefined || running === true;
}

/** Whether the index of statuses and times would rule nothing out. Reading the table itself is then far quicker. */
export function spansTable({ statuses, from, to }: Selection): boolean {
  return !from && !to && ENTRY_STATUSES.every((status) => statuses.includes(status));
}

/** The entries `e` to look through: all of them, or only the hits. */
export function entrySource(store: Store, selection: Selection): Sql {
  if (!startsFromHits(selection)) return sql`reprise_entries e`;
  // CROSS JOIN makes SQLite start from the hits, where it would otherwise walk the status index.
  return sql`(${hitsOf(store, selection)}) hit cross join reprise_entries e`;
}

/** Selects the ids that a query can start from. See `startsFromHits`. */
export function hitsOf(store: Store, { q, ids }: Selection): Sql {
  if (q !== undefined) return entryHits(store, q);
  return ids ? sql`select id from reprise_entries where id in (${jobIdList(ids)})` : LEASED_IDS;
}

/** Selects the ids of the entries with the selection's group and order key. Null if it names neither. */
export function placementHits(selection: Selection): Sql | null {
  const conditions = placementConditions(selection, 'placed');
  return conditions.some(Boolean) ? sql`select id from reprise_entries placed ${where(conditions)}` : null;
}

/** Selects the ids of the entries that `q` finds. */
export function entryHits(store: Store, q: string): Sql {
  return sql`${entriesWithKey(store, q)} union select id from reprise_entries where id = ${parseId('job', q) ?? 0}`;
}

/** All the conditions for an entry from `entrySource`. */
export function allConditions(selection: Selection): Conditions {
  return [
    startsFromHits(selection) && sql`${equalsColumn('e.id', 'hit.id')}`,
    !spansTable(selection) && statusCondition(selection),
    ...queueAndCauseConditions(selection),
    ...entryConditions(selection),
  ];
}

/** The condition that this audited action was the last one to change the entry `e`. */
function lastMovedBy(auditId: number): Sql {
  // The number is written into the SQL. As a parameter, repeated for each status, it could exceed D1's limit of 100
  // parameters.
  const id = raw(String(auditId));
  const done = sql`select at, id from reprise_audit where id = ${id} and outcome = 'done'`;
  // Most entries have no other record, and then the log itself is not read.
  return sql`exists (${done}) and 1 = (
    select min(case
      when t.audit_id = ${id} then 1
      else (select 0 from reprise_audit a where ${equalsColumn('a.id', 't.audit_id')} and a.outcome = 'done'
        and a.action <> ${raw(`'${READ_ACTION}'`)} and (a.at, a.id) > (${done}))
    end) from (${recordsAboutJob(raw('e.id'))}) t
  )`;
}

/** A name such as `charge-<n>`, as causes and Insights show it, finds all the steps that it stands for. */
function failedInStep(step: string): Sql {
  return step.includes('<n>')
    ? sql`${step} in (e.step, (select c.step from reprise_causes c where ${equalsColumn('c.id', 'e.cause_id')}))`
    : sql`e.step = ${step}`;
}

/** Whether the replay ever took the entry `e`. An entry names only its latest replay, so the audit log is asked too. */
function everTakenBy(replayId: number): Sql {
  // The id is written into the SQL, to stay within D1's limit of 100 parameters. It is a parsed number, not a user's
  // text.
  const requests = recordsNaming(raw(`'${formatId('replay', replayId)}'`));
  return sql`(e.replay_id = ${raw(String(replayId))} or exists (
    select 1 from (${recordsAboutJob(raw('e.id'))}) t where t.audit_id in (${requests})
  ))`;
}

/** The condition that this audited action changed the entry `e`, even if another action changed it later. */
function everMovedBy(auditId: number): Sql {
  const id = raw(String(auditId));
  return sql`exists (select 1 from reprise_audit where id = ${id} and outcome = 'done')
    and exists (select 1 from (${recordsAboutJob(raw('e.id'))}) t where t.audit_id = ${id})`;
}

function equals(column: string, value: string | number | undefined): Sql | false {
  return value !== undefined && sql`${raw(`e.${column}`)} = ${value}`;
}
