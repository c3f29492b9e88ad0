import sql, { raw } from 'sql-template-tag';
import type { Dialect } from '../driver.ts';

/** SQLite's SQL, which is also D1's. One writer runs at a time, so a claim needs no row locks. */
export const sqliteDialect: Dialect = {
  integer: 'integer',
  clustered: 'without rowid',
  position: 'instr',
  mayContain: (text, piece) => sql`${text} like ${`%${piece}%`}`,
  jsonArray: 'json_array',
  jsonTexts: (list) => sql`select value from json_each(${list})`,
  rowPlace: 'id',
  shareLock: '',
  updateLock: '',
  dueJobs: (due, lanes, limit) => sql`
    select id as place, size from reprise_live
    where ${due} and lane in (${raw(lanes.join(', '))})
    order by lane, due_at, id limit ${limit}`,
  among: (column, values) => sql`${raw(column)} in (${values})`,
  deleteInput: (table, columns) => raw(`delete from ${table} where (${columns}) in (select ${columns} from input)`),
  orderPositions: {
    reserve: (count) => sql`update reprise_counters set next = next + ${count} where name = 'order'`,
    latest: sql`(select next from reprise_counters where name = 'order')`,
  },
  hasTable: (name) => sql`select 1 from sqlite_master where name = ${name}`,
  beforeMigration: [],
  tuneForChurn: () => [],
};
