import sql from 'sql-template-tag';
import { expect, it, onTestFinished } from 'vitest';
import { postgresDriver } from '../../src/store/postgres/postgres-driver.ts';
import { inputOf, integer, text } from '../../src/store/statement.ts';
import { numbers } from '../support/live-reprise.ts';
import { postgresUrl } from '../support/postgres.ts';

it.skipIf(!postgresUrl)('sends a large input in parts, and gives each statement all its own rows', async () => {
  const driver = postgresDriver(postgresUrl ?? '', 'unused');
  onTestFinished(() => driver.close());
  const rows = numbers(7).map((id) => ({ id, size: 3_000_000 + id }));
  const input = inputOf(rows, { id: integer(({ id }) => id), body: text(({ size }) => 'x'.repeat(size)) });
  const results = await driver.run('read', [
    { sql: sql`select 1 as first` },
    { input, sql: sql`select id, length(body) as size from input` },
    { input, sql: sql`select count(*) as rows from input` },
  ]);
  expect(results).toEqual([[{ first: 1 }], rows, [{ rows: 3 }, { rows: 3 }, { rows: 1 }]]);
});
