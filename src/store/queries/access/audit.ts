import sql, { join, raw, type Sql } from 'sql-template-tag';
import type { ParsedAuditSearch } from '../../../core/access/audit-search.ts';
import type { AuditItem } from '../../../core/access/audit-view.ts';
import { impersonalTargets, partOfFilter } from '../../../core/access/personal-values.ts';
import { formatId } from '../../../core/id.ts';
import { LIMITS } from '../../../core/limits.ts';
import type { List } from '../../../core/list.ts';
import { cleanText } from '../../../core/text/clean-text.ts';
import { equalsColumn, inInput } from '../../lookups.ts';
import { type Counted, nameInput, type Statement, totalOf, where } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { actorsNamed } from './audit-actors.ts';
import { recordsAbout } from './audit-targets.ts';
import { queuesOfFilter, type ResolvedScope } from './resolved-scope.ts';

/** An operator action, as it is to be recorded. */
export interface AuditRecord extends Pick<AuditItem, 'actor' | 'action' | 'outcome' | 'count'> {
  /** From `store.otherIds`, for an action that needs the record's id beforehand. */
  readonly id?: number;
  readonly filter?: object;
  readonly targets?: readonly string[];
  readonly message?: string;
  /**
   * All the queues that the record tells of. A caller with a scope sees it only if they are all in that scope. The
   * default is the filter's queue. With none, no such caller sees it.
   */
  readonly queues?: readonly string[];
}

/** The statement that records an action. It belongs in the transaction that performs the action. */
export async function auditStatement(store: Store, record: AuditRecord): Promise<Statement> {
  const { actor, action, outcome, count, filter, targets = [], message } = record;
  const id = record.id ?? (await store.otherIds.take());
  const queues = [...new Set(record.queues ?? queuesOfFilter(filter ?? {}))];
  const cleanMessage = message === undefined ? null : cleanText(message, LIMITS.messageLength);
  const ownTargets = impersonalTargets(action, targets);
  const personalFilter = JSON.stringify(partOfFilter(filter ?? {}, true));
  const personal = [
    personalFilter === '{}' ? null : personalFilter,
    ownTargets.length < targets.length ? JSON.stringify(targets) : null,
    outcome === 'refused' ? cleanMessage : null,
  ];
  const hasValues = personal.some((value) => value !== null);
  const values = sql`
    ${id}, ${store.now()}, ${actor}, ${action}, ${outcome}, ${count},
    ${filter ? JSON.stringify(partOfFilter(filter, false)) : null}, ${JSON.stringify(ownTargets)},
    ${outcome === 'refused' ? null : cleanMessage}, ${queues.length > 0 ? JSON.stringify(queues) : null}`;
  const columns = raw('id, at, actor, action, outcome, count, filter, targets, message, queues');
  return {
    name: 'insertAuditRecord',
    // A trigger of this view writes both the record and its values.
    sql: hasValues
      ? sql`insert into reprise_audit_whole (${columns}, personal_filter, personal_targets, personal_message) values (${values}, ${join(personal)})`
      : sql`insert into reprise_audit (${columns}) values (${values})`,
  };
}

/** Gives a record a message, for what was not known when it was written. */
export function noteOnAuditStatement(id: number, message: string): Statement {
  return {
    sql: sql`
      insert into reprise_audit_values (audit_id, message) values (${id}, ${message})
      on conflict (audit_id) do update set message = excluded.message`,
  };
}

/** Records a call that changed nothing. */
export async function writeAudit(store: Store, record: AuditRecord): Promise<void> {
  await store.write([await auditStatement(store, record)]);
}

/** A limit on how many audit records of one kind are written. The count is kept in `reprise_password_tries`. */
interface AuditQuota {
  readonly bucket: string;
  readonly most: number;
  readonly endsAt: number;
  /** Added to the message of the last record. */
  readonly finalNote: string;
}

/**
 * Records a call, unless its quota is used up. Both cases make one write, so the response time does not reveal which
 * happened.
 */
export async function writeAuditWithinQuota(
  store: Store,
  { actor, action, outcome, count, targets, message }: Required<Omit<AuditRecord, 'id' | 'filter' | 'queues'>>,
  { bucket, most, endsAt, finalNote }: AuditQuota,
): Promise<void> {
  const take = sql`
    insert into reprise_password_tries as t (bucket, tries, ends_at) values (${bucket}, 1, ${endsAt})
    on conflict (bucket) do update set tries = t.tries + 1, ends_at = excluded.ends_at`;
  const record = sql`
    insert into reprise_audit (id, at, actor, action, outcome, count, targets, message)
    select ${await store.otherIds.take()}, ${store.now()}, ${actor}, ${action}, ${outcome}, ${count},
      ${JSON.stringify(targets)}, case when tries = ${most} then ${message + finalNote} else ${message} end
    from reprise_password_tries where bucket = ${bucket} and tries <= ${most}`;
  await store.write([{ sql: take }, { name: 'insertAuditRecord', sql: record }]);
}

interface AuditRow extends Omit<AuditItem, 'id' | 'at' | 'filter' | 'targets'> {
  id: number;
  at: number;
  filter: string | null;
  personalFilter: string | null;
  targets: string;
}

/** The condition that a record of `reprise_audit` tells only of queues in the scope. */
export function recordInScope(store: Store, scope: ResolvedScope): Sql {
  return sql`queues is not null and not exists (
        select 1 from (${store.dialect.jsonTexts(sql`reprise_audit.queues`)}) q where q.value not in (${scope.selectNames}))`;
}

/** The latest records first. */
export async function readAudit(
  store: Store,
  search: ParsedAuditSearch,
  scope?: ResolvedScope,
): Promise<List<AuditItem>> {
  const { actor, action, outcome, target, from, to, limit, offset } = search;
  const actors = actor === undefined ? undefined : await actorsNamed(store, actor);
  if (actors?.length === 0) return { items: [], total: 0 };
  // The index gives one actor's records in order.
  const input = actors && actors.length > 1 ? nameInput(actors) : undefined;
  const conditions = where([
    actors && (input ? sql`${inInput('actor', 'name')}` : sql`actor = ${actors[0]}`),
    action !== undefined && sql`action = ${action}`,
    outcome !== undefined && sql`outcome = ${outcome}`,
    target !== undefined && store.dialect.among('id', recordsAbout(store, target)),
    scope && recordInScope(store, scope),
    from && sql`at >= ${from.getTime()}`,
    to && sql`at < ${to.getTime()}`,
  ]);
  const page: Statement<AuditRow> = {
    input,
    sql: sql`
      select a.id, a.at, a.actor, a.action, a.outcome, a.count, a.filter, v.filter as "personalFilter",
        coalesce(v.targets, a.targets) as targets, coalesce(v.message, a.message) as message
      from (select * from reprise_audit ${conditions} order by at desc, id desc limit ${limit} offset ${offset}) a
        left join reprise_audit_values v on ${equalsColumn('v.audit_id', 'a.id')}
      order by a.at desc, a.id desc`,
  };
  const count: Statement<Counted> = { input, sql: sql`select count(*) as total from reprise_audit ${conditions}` };
  const [rows, counted] = await store.scan([page, count]);
  const items = rows.map(({ personalFilter, ...row }) => ({
    ...row,
    id: formatId('audit', row.id),
    at: new Date(row.at),
    filter:
      personalFilter === null
        ? JSON.parse(row.filter ?? 'null')
        : { ...JSON.parse(personalFilter), ...JSON.parse(row.filter ?? '{}') },
    targets: JSON.parse(row.targets),
  }));
  return { items, total: totalOf(counted) };
}
