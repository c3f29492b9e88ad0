import { randomUUID } from 'node:crypto';
import pg from 'pg';
import { inject, onTestFinished } from 'vitest';

/** The server that all test files share, or null where there is none. */
export const postgresUrl = inject('postgresUrl');

/** Runs SQL on a connection of its own, and gives the rows. */
export async function query(url: string, text: string, values?: unknown[]) {
  const client = new pg.Client(url);
  await client.connect();
  return client
    .query(text, values)
    .then(({ rows }) => rows)
    .finally(() => client.end());
}

/** A schema that does not exist yet and is dropped when the test ends, and the URL that names it. */
export function freshSchema() {
  const schema = `test_${randomUUID().slice(0, 8)}`;
  const url = new URL(postgresUrl as string);
  url.searchParams.set('schema', schema);
  onTestFinished(async () => {
    await query(url.href, `drop schema if exists ${schema} cascade`);
  });
  return { schema, url: url.href };
}
