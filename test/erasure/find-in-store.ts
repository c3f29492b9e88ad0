import { existsSync, readFileSync } from 'node:fs';
import { raw } from 'sql-template-tag';
import { sqliteDialect } from '../../src/store/sqlite/sqlite-dialect.ts';
import type { Store } from '../../src/store/store.ts';

/** The names of Reprise's tables, as the database lists them. */
export async function listTables(store: Store) {
  const list =
    store.dialect === sqliteDialect
      ? `select name from sqlite_master where type = 'table'`
      : `select cast(relname as text) as name from pg_class
          where relkind = 'r' and relnamespace = (select relnamespace from pg_class where oid = cast('reprise_jobs' as regclass))`;
  const rows = await store.rows<{ name: string }>({ sql: raw(list) });
  return rows.flatMap(({ name }) => /^reprise_(.+)/.exec(name)?.[1] ?? []).sort();
}

/** The tables that hold the text in any column, and for a SQLite file also `file` and `log` if their bytes do. */
export async function findInStore(store: Store, database: string | null, text: string) {
  const tables = await listTables(store);
  const rows = await store.scan(tables.map((name) => ({ sql: raw(`select * from reprise_${name}`) })));
  const files = Object.entries({ file: `${database}`, log: `${database}-wal` });
  return [
    ...tables.filter((_, index) => JSON.stringify(rows[index]).includes(text)),
    ...files.filter(([, path]) => existsSync(path) && readFileSync(path).includes(text)).map(([name]) => name),
  ];
}
