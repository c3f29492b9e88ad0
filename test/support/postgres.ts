import { randomUUID } from 'node:crypto';
import pg from 'pg';
import { inject, onTestFinished } from 'vitest';

/** The server that all test files share, or null where there is none. */
export const postgresUrl = inject('postgresUrl');

/** The superuser of a throwaway server on loopback, or null where none could be started. */
export const superuserUrl = inject('superuserUrl');

/** `url` with some of its parts replaced. */
export function urlWith(
  url: string,
  parts: Partial<Pick<URL, 'username' | 'password' | 'port' | 'pathname' | 'search'>>,
) {
  return Object.assign(new URL(url), parts).href;
}

/** A name that no other test has. */
export function uniqueName(prefix = 'test') {
  return `${prefix}_${randomUUID().slice(0, 8)}`;
}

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
export function freshSchema(server = postgresUrl as string) {
  const schema = uniqueName();
  const url = new URL(server);
  url.searchParams.set('schema', schema);
  onTestFinished(async () => {
    await query(url.href, `drop schema if exists ${schema} cascade`);
  });
  return { schema, url: url.href };
}

/** An empty database on the throwaway server, dropped when the test ends, and the superuser's URL for it. */
export async function freshDatabase(options = '') {
  const name = uniqueName();
  await query(superuserUrl as string, `create database ${name} template template0 ${options}`);
  onTestFinished(async () => void (await query(superuserUrl as string, `drop database ${name} with (force)`)));
  return { name, url: urlWith(superuserUrl as string, { pathname: name }) };
}

/** A connection that ends with the test. */
export async function connect(url: string) {
  const client = new pg.Client(url);
  await client.connect();
  onTestFinished(() => client.end());
  return client;
}
