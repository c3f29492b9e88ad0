import { readdirSync } from 'node:fs';
import { inspect } from 'node:util';
import { describe, expect, it } from 'vitest';
import { createReprise } from '../../src/index.ts';
import { openReprise, waitForCounts } from '../support/live-reprise.ts';
import { freshDatabase, query, superuserUrl, uniqueName, urlWith } from '../support/postgres.ts';
import { closedPort } from '../support/receiver.ts';
import { runServe, startServe } from '../support/server-process.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { expectWholeLife } from './whole-life.ts';

const PASSWORD = 'open-sesame';

/** A new database, and a role that has a password and no privileges. */
async function plainRole(options?: string) {
  const { name, url: admin } = await freshDatabase(options);
  const role = uniqueName('role');
  await query(admin, `create role ${role} login password '${PASSWORD}' in role with_password`);
  return { name, admin, role, url: urlWith(admin, { username: role, password: PASSWORD }) };
}

/** The library and the command both refuse `database` in these words, and show no password. */
async function expectRefusal(database: string, code: string, words: RegExp) {
  const error = await createReprise({ database }).catch((error) => error);
  expect(error).toMatchObject({ code, message: expect.stringMatching(words) });
  const folder = tempFolder();
  const { exited, output } = runServe(folder, { REPRISE_DATABASE: database });
  expect(await exited).toBe(1);
  expect(output).toEqual({ stdout: '', stderr: `reprise: ${error.message}\n` });
  expect(inspect(error, { showHidden: true, depth: 10 })).not.toContain('sesame');
  expect(readdirSync(folder)).toEqual([]);
}

async function schemasIn(url: string) {
  const rows = await query(url, `select schemaname from pg_tables where tablename = 'reprise_jobs' order by 1`);
  return rows.map(({ schemaname }) => schemaname);
}

describe.skipIf(!superuserUrl)('Privileges', () => {
  it('needs only CREATE on the database', async () => {
    const { name, admin, role, url } = await plainRole();
    await query(admin, `grant create on database ${name} to ${role}`);
    await expectWholeLife(await openReprise(url));
  });

  it('says that a role without it needs a schema, and then works in that', async () => {
    const { admin, role, url } = await plainRole();
    await expectRefusal(url, 'cannot_open', /permission denied for database.*CREATE SCHEMA/);
    await query(admin, `create schema reprise authorization ${role}`);
    await expectWholeLife(await openReprise(url));
  });

  it('needs only to read and write rows once another role has made the tables', async () => {
    const { admin, role, url } = await plainRole();
    await (await openReprise(admin)).close();
    await query(admin, `grant usage on schema reprise to ${role}`);
    await query(admin, `grant select, insert, update, delete on all tables in schema reprise to ${role}`);
    await expectWholeLife(await openReprise(url));
  });

  it('needs no new grant for the tables that the other role adds later', async () => {
    const { admin, role, url } = await plainRole();
    await query(admin, `create schema reprise; grant usage on schema reprise to ${role}`);
    await query(
      admin,
      `alter default privileges in schema reprise grant select, insert, update, delete on tables to ${role}`,
    );
    await (await openReprise(admin)).close();
    await expectWholeLife(await openReprise(url));
  });
});

describe.skipIf(!superuserUrl)('Schemas', () => {
  it('takes the name from the option, the URL or the flag, whatever it looks like', async () => {
    const { url } = await freshDatabase();
    const inUrl = (schema: string) => urlWith(url, { search: `schema=${schema}` });
    // The form for a Unix socket, which is no standard URL.
    const hostless = url.replace(/@(.+):(\d+)(.+)/, '@$3?host=$1&port=$2&schema=hostless');
    await openReprise(inUrl('overruled'), { schema: 'Select' });
    await openReprise(inUrl('public'));
    await openReprise(hostless);
    await startServe(tempFolder(), {}, ['--database', url, '--schema', 'flagged']);
    await expectWholeLife(await openReprise(inUrl('reprise_staging')));
    expect(await schemasIn(url)).toEqual(['Select', 'flagged', 'hostless', 'public', 'reprise_staging']);
  });

  it('keeps two installations in one database apart', async () => {
    const { url } = await freshDatabase();
    const [usual, other] = await Promise.all([openReprise(url), openReprise(url, { schema: 'other' })]);
    await other.queue('life').add(1, { key: 'key-1' });
    await expectWholeLife(usual);
    await waitForCounts(other, { queued: 1, succeeded: 0, total: 0 });
    expect(await schemasIn(url)).toEqual(['other', 'reprise']);
  });

  it.each(['a"b', 'pg_jobs', 'x'.repeat(64), ''])('refuses the name "%s"', async (schema) => {
    const database = superuserUrl as string;
    for (const options of [{ database, schema }, { database: urlWith(database, { search: `schema=${schema}` }) }])
      await expect(createReprise(options)).rejects.toMatchObject({ code: 'invalid_input' });
  });
});

describe.skipIf(!superuserUrl)('A database that cannot be used', () => {
  it('names a wrong password, a missing one, a missing database and a closed port', async () => {
    const { url } = await plainRole();
    await expectRefusal(urlWith(url, { password: 'shut-sesame' }), 'cannot_open', /password authentication failed/);
    await expectRefusal(urlWith(url, { password: '' }), 'cannot_open', /asks for a password.*PGPASSWORD/);
    await expectRefusal(urlWith(url, { pathname: 'missing' }), 'cannot_open', /database "missing" does not exist/);
    const port = String(await closedPort());
    await expectRefusal(urlWith(url, { port }), 'unavailable', new RegExp(`ECONNREFUSED 127.0.0.1:${port}`));
  });

  it('refuses an encoding other than UTF-8 before it makes anything', async () => {
    const { url } = await freshDatabase(`encoding 'LATIN1'`);
    await expectRefusal(url, 'cannot_open', /encoding LATIN1.*need UTF8/);
    expect(await schemasIn(url)).toEqual([]);
  });

  it('refuses a server that reports a version before 15', async () => {
    const { name, url } = await freshDatabase();
    await query(
      url,
      `create function public.current_setting(name text) returns text
         return case name when 'server_version_num' then '140011' else pg_catalog.current_setting(name) end;
       alter database ${name} set search_path = public, pg_catalog`,
    );
    await expectRefusal(url, 'cannot_open', /PostgreSQL 15 or later.*version 14/);
  });
});

it('refuses a malformed URL without quoting it, or taking it for a path', async () => {
  const address = `127.0.0.1:${await closedPort()}`;
  await expectRefusal(`host=127.0.0.1 password=${PASSWORD}`, 'cannot_open', /URL is malformed/);
  for (const start of [
    'postgres://me:open#sesame',
    'postgres://127.0.0.1:1/sesame',
    'postgres:/me:sesame',
    '"postgres://me:sesame',
    'jdbc:postgresql://me:sesame',
  ]) {
    await expect(createReprise({ database: `${start}@${address}/app` })).rejects.toThrow(
      /^The database URL is malformed/,
    );
  }
});
