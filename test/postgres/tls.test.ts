import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { createReprise } from '../../src/index.ts';
import { createAuthority } from '../support/certificates.ts';
import { openReprise } from '../support/live-reprise.ts';
import { query, superuserUrl, urlWith } from '../support/postgres.ts';
import { startPostgresCluster } from '../support/postgres-cluster.ts';
import { runServe, startServe } from '../support/server-process.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { expectWholeLife } from './whole-life.ts';

/** A server that requires TLS, with a certificate for `hosts` from a private authority. */
async function startWithTls(hosts: string) {
  const cluster = await startPostgresCluster();
  onTestFinished(cluster.stop);
  const url = cluster.url('postgres');
  const authority = createAuthority();
  const { cert, key } = authority.issue('server', { hosts });
  // The server writes the files itself, so that they have the owner and the mode that it insists on.
  for (const [name, text] of Object.entries({ 'server.crt': cert, 'server.key': key }))
    await query(url, `copy (select unnest(string_to_array('${text}', E'\\n'))) to program 'cat > ${name}'`);
  await query(url, 'alter system set ssl = on');
  const [{ hba_file: rules }] = await query(url, 'show hba_file');
  writeFileSync(rules, 'hostssl all all 127.0.0.1/32 trust\n');
  await cluster.restart();
  return { ca: join(authority.folder, 'ca.pem'), withSearch: (search: string) => urlWith(url, { search }) };
}

const expectRefusal = (database: string | pg.Pool, words: RegExp) =>
  expect(createReprise({ database })).rejects.toMatchObject({
    code: 'cannot_open',
    message: expect.stringMatching(words),
  });

describe.skipIf(!superuserUrl)('PostgreSQL with TLS', () => {
  it('names the settings for a private authority, prints no warning, and works with each of them', async () => {
    const { ca, withSearch } = await startWithTls('IP:127.0.0.1');
    const required = withSearch('sslmode=require');
    const { exited, output } = runServe(tempFolder(), { REPRISE_DATABASE: required });
    expect(await exited).toBe(1);
    expect(output.stderr).toMatch(/^reprise: [^\n]*not trusted.*sslrootcert=.*PGSSLROOTCERT.*sslmode=no-verify\.\n$/);

    await expectWholeLife(await openReprise(withSearch(`sslmode=require&sslrootcert=${ca}`)));
    await openReprise(withSearch('sslmode=no-verify'));
    const server = await startServe(tempFolder(), { REPRISE_DATABASE: required, PGSSLROOTCERT: ca });
    expect(await server.stop()).toBe(0);
    expect(server.output.stderr).not.toMatch(/warning/i);

    const pool = new pg.Pool({ connectionString: withSearch(''), ssl: true });
    onTestFinished(() => pool.end());
    await expectRefusal(pool, /not trusted.*ssl\.ca/);
    await expectRefusal(withSearch('sslmode=verify-full&sslrootcert=system'), /not trusted/);
    await expectRefusal(withSearch('sslmode=verify-ca'), /not trusted/);
    await expectRefusal(withSearch(`sslrootcert=${ca}.missing`), /cannot be read.*ca\.pem\.missing.*sslrootcert/);
    await expectRefusal(withSearch(''), /without TLS.*sslmode=require/);

    vi.stubEnv('PGSSLMODE', 'require');
    vi.stubEnv('PGSSLROOTCERT', ca);
    await openReprise(withSearch(''));
  });

  it('checks the host name unless the mode is verify-ca, which still checks the authority', async () => {
    const { ca, withSearch } = await startWithTls('DNS:db.example');
    await expectRefusal(withSearch(`sslmode=require&sslrootcert=${ca}`), /another host name.*sslmode=verify-ca/);
    await openReprise(withSearch(`sslmode=verify-ca&sslrootcert=${ca}`));
    const otherCa = join(createAuthority().folder, 'ca.pem');
    await expectRefusal(withSearch(`sslmode=verify-ca&sslrootcert=${otherCa}`), /not trusted/);
  });

  it('says so when the server offers none', async () => {
    await expectRefusal(
      urlWith(superuserUrl as string, { search: 'sslmode=require' }),
      /not offer TLS.*sslmode=disable/,
    );
  });
});
