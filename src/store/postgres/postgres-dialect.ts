import sql, { join, raw } from 'sql-template-tag';
import type { Dialect } from '../driver.ts';
import { equalsInput } from '../lookups.ts';
import { keyLocks } from './key-locks.ts';

export function postgresDialect(schema: string): Dialect {
  return {
    integer: 'bigint',
    clustered: '',
    position: 'strpos',
    mayContain: (text, piece) => sql`strpos(${text}, ${piece}) > 0`,
    jsonArray: 'json_build_array',
    jsonTexts: (list) => sql`select value from json_array_elements_text(cast(${list} as json))`,
    rowPlace: 'ctid',
    shareLock: 'for share skip locked',
    updateLock: 'for update skip locked',
    keyLocks,

    // An index scan over several lanes does not return its rows in order, so each lane has its own scan. A lane is
    // read, and its rows are locked, only if the earlier lanes had fewer jobs than the limit.
    dueJobs(due, lanes, limit) {
      const ofLane = (lane: number) => sql`
        select * from (
          select ctid as place, size from reprise_live
          where ${due} and lane = ${lane}
          order by due_at, id limit ${limit} for update skip locked
        ) as lane`;
      return sql`${join(lanes.map(ofLane), ' union all ')} limit ${limit}`;
    },

    among: (column, values) => sql`${raw(column)} = any(array(${values}))`,

    deleteInput(table, columns, keyLength) {
      const matches = columns.map((name, index) =>
        index < keyLength ? equalsInput(`t.${name}`, name) : raw(`t.${name} is not distinct from input.${name}`),
      );
      return sql`delete from ${raw(table)} t using input where ${join(matches, ' and ')}`;
    },

    // The counter is zero, unless the installation was copied from SQLite. It is then the last position given there.
    orderPositions: {
      reserve: (count) =>
        sql`select count(nextval('reprise_order_positions')) from generate_series(1, cast(${count} as integer))`,
      latest: sql`(select next + currval('reprise_order_positions') from reprise_counters where name = 'order')`,
    },

    lockOrder: (queue) => sql`select pg_advisory_xact_lock(hashtextextended(${`reprise ${schema} order ${queue}`}, 0))`,

    hasTable: (name) => sql`select 1 from pg_catalog.pg_tables where schemaname = ${schema} and tablename = ${name}`,

    // CREATE SCHEMA IF NOT EXISTS asks for a privilege on the database even when the schema is there.
    beforeMigration: [
      sql`select pg_advisory_xact_lock(hashtext(${`reprise ${schema}`}))`,
      raw(`do $$ begin
        if not exists (select from pg_catalog.pg_namespace where '"' || nspname || '"' = '"${schema}"') then
          create schema "${schema}";
        end if;
      end $$`),
    ],

    // Vacuum after a fixed number of dead rows, however large the table is. Do not truncate, because that needs an
    // exclusive lock.
    tuneForChurn: (table) => [
      `alter table ${table} set (
        autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000, autovacuum_vacuum_cost_delay = 0,
        autovacuum_analyze_scale_factor = 0.05, vacuum_truncate = false, vacuum_index_cleanup = on
      )`,
    ],
  };
}
