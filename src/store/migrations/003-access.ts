import type { Dialect } from '../driver.ts';
import { sqliteDialect } from '../sqlite/sqlite-dialect.ts';

const AUDIT_TABLES = ['reprise_audit', 'reprise_audit_targets'];
const REFUSAL = `'The audit log is append-only'`;
const INDEX_TARGETS = 'insert into reprise_audit_targets (target, audit_id) select distinct value,';

export function access(dialect: Dialect): string[] {
  const { integer, clustered } = dialect;
  return [
    // folded is the name as it is compared, so that no two differ only by case.
    `create table reprise_users (
      id ${integer} primary key,
      name text not null,
      folded text not null unique,
      role text not null,
      password_hash text not null,
      created_at ${integer} not null,
      last_sign_in_at ${integer}
    )`,

    // A cookie of the kind 'session' signs a user in. One of the kind 'device' only marks a browser that once did.
    `create table reprise_cookies (
      hash text primary key,
      kind text not null,
      user_id ${integer} not null,
      expires_at ${integer} not null
    ) ${clustered}`,
    'create index reprise_cookies_user on reprise_cookies (user_id)',

    `create table reprise_password_tries (
      bucket text primary key,
      tries integer not null,
      ends_at ${integer} not null
    ) ${clustered}`,
    'create index reprise_password_tries_ends on reprise_password_tries (ends_at)',

    `alter table reprise_tokens add column last_used_at ${integer}`,
    'create unique index reprise_tokens_name on reprise_tokens (name)',

    // Finds the records of one target. A trigger adds those that a record names, and a bulk action adds its jobs.
    `create table reprise_audit_targets (
      target text not null,
      audit_id ${integer} not null,
      primary key (target, audit_id)
    ) ${clustered}`,
    'create index reprise_audit_actor on reprise_audit (actor, at, id)',
    'create index reprise_audit_action on reprise_audit (action, at, id)',
    ...(dialect === sqliteDialect ? sqliteAudit() : postgresAudit()),
  ];
}

/** D1 finds the end of a trigger only if BEGIN and END are in capitals. */
function sqliteAudit(): string[] {
  const refuse = `BEGIN select raise(abort, ${REFUSAL}); END`;
  return [
    `${INDEX_TARGETS} a.id from reprise_audit a, json_each(a.targets)`,
    `create trigger reprise_audit_indexed after insert on reprise_audit
      BEGIN ${INDEX_TARGETS} new.id from json_each(new.targets); END`,
    // INSERT OR REPLACE deletes without firing a delete trigger.
    `create trigger reprise_audit_no_replace before insert on reprise_audit
      when exists (select 1 from reprise_audit where id = new.id) ${refuse}`,
    ...AUDIT_TABLES.flatMap((table) =>
      ['update', 'delete'].map(
        (change) => `create trigger ${table}_no_${change} before ${change} on ${table} ${refuse}`,
      ),
    ),
  ];
}

/**
 * The triggers make exceptions for `reprise db copy`. It copies the indexed targets itself, and it first truncates the
 * tables, which are unused or hold an unfinished copy.
 */
function postgresAudit(): string[] {
  const copying = `exists (select 1 from reprise_settings where name = 'copy')`;
  return [
    `${INDEX_TARGETS} a.id from reprise_audit a, json_array_elements_text(a.targets::json)`,
    `create function reprise_index_targets() returns trigger language plpgsql as $$ begin
      if not ${copying} then ${INDEX_TARGETS} new.id from json_array_elements_text(new.targets::json); end if;
      return null;
    end $$`,
    'create trigger indexed after insert on reprise_audit for each row execute function reprise_index_targets()',
    `create function reprise_refuse_change() returns trigger language plpgsql as $$ begin
      if tg_op = 'TRUNCATE' and (${copying} or not exists (select 1 from reprise_audit)) then return null; end if;
      raise exception ${REFUSAL};
    end $$`,
    ...AUDIT_TABLES.map(
      (table) => `create trigger append_only before update or delete or truncate on ${table}
        for each statement execute function reprise_refuse_change()`,
    ),
  ];
}
