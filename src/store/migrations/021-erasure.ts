import type { Dialect } from '../driver.ts';
import { sqliteDialect } from '../sqlite/sqlite-dialect.ts';

const AUDIT_TABLES = ['reprise_audit', 'reprise_audit_targets', 'reprise_audit_blocks'];
const REFUSAL = `'The audit log is append-only'`;

/** The retention of the audit log inserts this row, deletes old records and deletes the row, in one transaction. */
const PRUNING = `exists (select 1 from reprise_settings where name = 'pruning_audit')`;

const HAS_PERSONAL_FILTER = ['q', 'where', 'text', 'group', 'orderKey']
  .map((name) => `filter like '%"${name}":%'`)
  .join(' or ');
const IS_REFUSAL = `outcome = 'refused' and action <> 'sign_in' and message is not null`;
const IS_GROUP_ACTION = `action in ('pause_group', 'resume_group')`;
const IS_JOB_ACTION = `action in ('replay', 'edit_and_replay', 'discard', 'restore', 'undo', 'remove')`;

export function erasure(dialect: Dialect): string[] {
  const isSqlite = dialect === sqliteDialect;
  const [listOf, targets] = isSqlite
    ? ['json_group_array', 'json_each(a.targets)']
    : ['json_agg', 'json_array_elements_text(a.targets::json) with ordinality as t (value, key)'];
  const isImpersonal = `case when ${IS_GROUP_ACTION} then key = ${isSqlite ? 0 : 1} else value like 'job_%' end`;
  const hasPersonalTarget = `case when ${IS_GROUP_ACTION} or (outcome = 'refused' and ${IS_JOB_ACTION})
    then exists (select 1 from ${targets} where not ${isImpersonal}) else false end`;
  const withMovedTargets = 'select audit_id from reprise_audit_values where targets is not null';
  return [
    // The values of an audit record that may name a person. Unlike the record, they can be erased. filter is added to
    // the record's own filter, and targets and message take the place of the record's own.
    `create table reprise_audit_values (audit_id ${dialect.integer} primary key, filter text, targets text, message text)`,
    'create index reprise_audit_values_targets on reprise_audit_values (targets) where targets is not null',

    `insert into reprise_audit_values (audit_id, filter, targets, message)
      select id, case when ${HAS_PERSONAL_FILTER} then filter end, case when ${hasPersonalTarget} then targets end,
        case when ${IS_REFUSAL} then message end
      from reprise_audit a where ${HAS_PERSONAL_FILTER} or ${hasPersonalTarget} or (${IS_REFUSAL})`,
    ...(isSqlite ? DROP_SQLITE_TRIGGERS : switchPostgresTriggers('disable')),
    `update reprise_audit set filter = null where ${HAS_PERSONAL_FILTER}`,
    `update reprise_audit set message = null where ${IS_REFUSAL}`,
    `update reprise_audit as a
      set targets = (select coalesce(cast(${listOf}(value) as text), '[]') from ${targets} where ${isImpersonal})
      where id in (${withMovedTargets})`,
    `delete from reprise_audit_targets where audit_id in (${withMovedTargets})`,
    `insert into reprise_audit_targets (target, audit_id)
      select distinct value, a.id from reprise_audit a, ${targets} where a.id in (${withMovedTargets})`,
    ...(isSqlite ? CREATE_SQLITE_TRIGGERS : [...switchPostgresTriggers('enable'), POSTGRES_REFUSAL]),

    // This view lets one statement write a record together with its values.
    `create view reprise_audit_whole as
      select ${RECORD_COLUMNS.map((column) => `a.${column}`).join(', ')},
        v.filter as personal_filter, v.targets as personal_targets, v.message as personal_message
      from reprise_audit a left join reprise_audit_values v on v.audit_id = a.id`,
    ...(isSqlite ? SQLITE_INSERT : POSTGRES_INSERT),
  ];
}

const DROP_SQLITE_TRIGGERS = [
  'drop trigger reprise_audit_no_update',
  ...AUDIT_TABLES.map((table) => `drop trigger ${table}_no_delete`),
];

const REFUSE = `BEGIN select raise(abort, ${REFUSAL}); END`;

const CREATE_SQLITE_TRIGGERS = [
  `create trigger reprise_audit_no_update before update on reprise_audit ${REFUSE}`,
  ...AUDIT_TABLES.map(
    (table) => `create trigger ${table}_no_delete before delete on ${table} when not ${PRUNING} ${REFUSE}`,
  ),
];

function switchPostgresTriggers(change: 'disable' | 'enable'): string[] {
  return AUDIT_TABLES.map((table) => `alter table ${table} ${change} trigger append_only`);
}

const POSTGRES_REFUSAL = `
  create or replace function reprise_refuse_change() returns trigger language plpgsql as $$ begin
    if tg_op = 'DELETE' and ${PRUNING} then return null; end if;
    if tg_op = 'TRUNCATE' and (exists (select 1 from reprise_settings where name = 'copy')
      or not exists (select 1 from reprise_audit)) then return null; end if;
    raise exception ${REFUSAL};
  end $$`;

const RECORD_COLUMNS = ['id', 'at', 'actor', 'action', 'outcome', 'count', 'filter', 'targets', 'message', 'queues'];

const INSERT_WHOLE = `
  insert into reprise_audit (${RECORD_COLUMNS.join(', ')}) values (${RECORD_COLUMNS.map((column) => `new.${column}`).join(', ')});
  insert into reprise_audit_values (audit_id, filter, targets, message)
    values (new.id, new.personal_filter, new.personal_targets, new.personal_message);`;

const SQLITE_INSERT = [
  `create trigger reprise_audit_whole_insert instead of insert on reprise_audit_whole BEGIN ${INSERT_WHOLE} END`,
];

const POSTGRES_INSERT = [
  `create function reprise_insert_audit() returns trigger language plpgsql as $$ begin ${INSERT_WHOLE} return new; end $$`,
  'create trigger inserted instead of insert on reprise_audit_whole for each row execute function reprise_insert_audit()',
];
