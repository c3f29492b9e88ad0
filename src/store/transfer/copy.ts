import type { Database } from 'better-sqlite3';
import sql, { raw } from 'sql-template-tag';
import { RepriseError } from '../../core/reprise-error.ts';
import { migrate } from '../migrate.ts';
import { COPY_MARK } from '../queries/installation.ts';
import { readLiveWorkers } from '../queries/queues/workers.ts';
import { sqliteDriver } from '../sqlite/sqlite-driver.ts';
import { type Column, insertInput, type Statement, type Value } from '../statement.ts';
import { Store } from '../store.ts';
import { openSource } from './open-source.ts';

const PAGE_ROWS = 5000;
const PAGE_CHARACTERS = 8 * 1024 * 1024;

/** These tables are not copied. The target records its own migrations, and a stopped installation has no workers. */
const LEFT_BEHIND = ['reprise_migrations', 'reprise_workers'];

/** A target with a row in any of these has been used. Merely starting a server on it fills only the others. */
const SIGNS_OF_USE = ['reprise_jobs', 'reprise_audit'];

/**
 * Copies a stopped SQLite installation, whole, into an unused database. Until the last row is in and counted, the
 * target is marked so that Reprise refuses to start on it; running the copy again then starts afresh.
 */
export async function copyInstallation(
  path: string,
  target: Store,
  onProgress: (copied: number, total: number) => void,
): Promise<{ rows: number; jobs: number }> {
  await upgrade(path);
  const source = openSource(path, { alone: true });
  try {
    await migrate(target);
    const tables = await tablesToCopy(source, target);
    await clearTarget(target, tables);

    const countIn = (table: string): number =>
      source.prepare<[], number>(`select count(*) from ${table}`).pluck().get() ?? 0;
    const counts = new Map(tables.map((table) => [table, countIn(table)]));
    const total = [...counts.values()].reduce((sum, count) => sum + count, 0);
    let copied = 0;
    onProgress(copied, total);
    for (const [table, count] of counts) {
      for (const page of pagesOf(source, table)) {
        await target.write([insertInput(table, page)]);
        copied += page[0]?.values.length ?? 0;
        onProgress(copied, total);
      }
      await checkCount(target, table, table === 'reprise_settings' ? count + 1 : count);
    }
    const statistics = tables.map((table) => ({ sql: raw(`analyze ${table}`) }));
    await target.migrate([...statistics, { sql: sql`delete from reprise_settings where name = ${COPY_MARK}` }]);
    return { rows: total, jobs: counts.get('reprise_jobs') ?? 0 };
  } finally {
    source.close();
  }
}

/** Both sides must have the same schema. */
async function upgrade(path: string): Promise<void> {
  openSource(path, { alone: true }).close();
  const store = new Store(sqliteDriver(path));
  await migrate(store).finally(() => store.close());
}

async function tablesToCopy(source: Database, target: Store): Promise<string[]> {
  const names = source
    .prepare<[], string>(`select name from sqlite_master where type = 'table' and name glob 'reprise_*'`)
    .pluck()
    .all()
    .filter((name) => !LEFT_BEHIND.includes(name));
  // The file may be an application's, with tables of its own under any name.
  const found = await target.read(names.map((name) => ({ sql: target.dialect.hasTable(name) })));
  return names.filter((_, index) => found[index]?.length);
}

async function clearTarget(target: Store, tables: readonly string[]): Promise<void> {
  const [marks, ...used] = await target.read([
    { sql: sql`select 1 from reprise_settings where name = ${COPY_MARK}` },
    ...SIGNS_OF_USE.map((table) => ({ sql: raw(`select 1 from ${table} limit 1`) })),
  ]);
  if (marks.length === 0 && used.some((rows) => rows.length > 0)) {
    throw new RepriseError(
      'invalid_input',
      'The target already holds a Reprise installation. Copy into another database or schema.',
    );
  }
  // A process running on the target would run half-copied jobs, and give out ids that the copied rows already use.
  const [worker] = await readLiveWorkers(target);
  if (worker) {
    throw new RepriseError(
      'invalid_input',
      `Reprise is running on the target (process ${worker.pid} on ${worker.host}). Stop it, and copy again.`,
    );
  }
  await target.migrate([
    { sql: raw(`truncate ${tables.join(', ')}`) },
    { sql: sql`insert into reprise_settings (name, value) values (${COPY_MARK}, 'unfinished')` },
  ]);
}

function* pagesOf(source: Database, table: string): Iterable<Column[]> {
  const select = source.prepare<[], Value[]>(`select * from ${table}`).raw();
  const columns = select.columns().map(({ name, type }) => ({ name, type: columnType(type) }));
  let rows: Value[][] = [];
  let characters = 0;
  const page = (): Column[] =>
    columns.map((column, index) => ({ ...column, values: rows.map((row) => row[index] ?? null) }));
  for (const row of select.iterate()) {
    for (const value of row) if (typeof value === 'string') characters += value.length;
    if (rows.push(row) < PAGE_ROWS && characters < PAGE_CHARACTERS) continue;
    yield page();
    rows = [];
    characters = 0;
  }
  if (rows.length > 0) yield page();
}

function columnType(declared: string | null): Column['type'] {
  const type = declared?.toLowerCase();
  return type === 'text' || type === 'integer' ? type : 'real';
}

async function checkCount(target: Store, table: string, expected: number): Promise<void> {
  const count: Statement<{ count: number }> = { sql: raw(`select count(*) as count from ${table}`) };
  const [[row]] = await target.scan([count]);
  if (row?.count === expected) return;
  throw new RepriseError(
    'cannot_open',
    `${table} has ${row?.count} rows in the target, not ${expected}. Stop what writes to it, and copy again.`,
  );
}
