import { execFileSync } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { createReprise } from '../../src/index.ts';
import { secretsOfDatabase } from '../../src/library/open-driver.ts';
import { splitHosts } from '../../src/store/postgres/server-urls.ts';
import { openReprise, waitForCounts } from '../support/live-reprise.ts';
import { freshDatabase, query, superuserUrl } from '../support/postgres.ts';
import { startPostgresCluster } from '../support/postgres-cluster.ts';
import { closedPort } from '../support/receiver.ts';
import { waitFor } from '../support/wait-for.ts';
import { expectWholeLife } from './whole-life.ts';

const urlOn = (ports: (number | string)[], database: string) =>
  `postgres://postgres@${ports.map((port) => `127.0.0.1:${port}`).join(',')}/${database}`;

async function startCluster() {
  const cluster = await startPostgresCluster();
  onTestFinished(cluster.stop);
  const [{ data_directory: folder }] = await query(cluster.url('postgres'), 'show data_directory');
  return { ...cluster, folder };
}

it('splits a URL at the commas between its hosts, and nowhere else', () => {
  const url = 'postgres://me:a,b@one:5433,[::1],three/app?options=x,y';
  expect(splitHosts(url)).toEqual(
    ['one:5433', '[::1]', 'three'].map((host) => `postgres://me:a,b@${host}/app?options=x,y`),
  );
  expect(splitHosts('postgres://me:a,b@one/app')).toEqual(['postgres://me:a,b@one/app']);
  expect(secretsOfDatabase(url)).toContain('a,b');
  expect(() => secretsOfDatabase('postgres://me:1,open/sesame@one/app')).toThrow(/URL is malformed/);
});

describe.skipIf(!superuserUrl)('A URL with several hosts', () => {
  it('passes over a host that is down, in both forms that psql takes', async () => {
    const { name, url } = await freshDatabase();
    const ports = [await closedPort(), new URL(url).port];
    await expectWholeLife(await openReprise(`${urlOn(ports, name)}?target_session_attrs=read-write&schema=first`));
    await openReprise(`postgres://postgres@/${name}?host=127.0.0.1,127.0.0.1&port=${ports}&schema=second`);
    const tables = await query(url, `select schemaname from pg_tables where tablename = 'reprise_jobs' order by 1`);
    expect(tables).toEqual([{ schemaname: 'first' }, { schemaname: 'second' }]);
    await expect(createReprise({ database: urlOn(ports, 'missing') })).rejects.toMatchObject({
      code: 'cannot_open',
      message: expect.stringContaining('database "missing" does not exist'),
    });
  });

  it('passes over a read-only host, says why no host will do, and follows a failover', async () => {
    const [standby, primary] = await Promise.all([startCluster(), startCluster()]);
    writeFileSync(join(standby.folder, 'postgresql.auto.conf'), 'default_transaction_read_only = on\n');
    await standby.restart();
    const reprise = await openReprise(urlOn([standby.port, primary.port], 'postgres'));
    reprise.on('error', () => {});
    const mail = reprise.queue('mail');
    await mail.add('before');

    await primary.stopImmediately();
    await waitFor(() =>
      expect(mail.add('during')).rejects.toMatchObject({
        code: 'unavailable',
        message: expect.stringMatching(
          new RegExp(`none of its hosts.*:${primary.port}: connect ECONNREFUSED.*:${standby.port}: it is read-only`),
        ),
      }),
    );

    // The standby takes over with the primary's data.
    await standby.stopImmediately();
    rmSync(standby.folder, { recursive: true });
    execFileSync('cp', ['-a', primary.folder, standby.folder]);
    await standby.restart();
    mail.work(() => {});
    await waitFor(() => mail.add('after'));
    await waitForCounts(reprise, { succeeded: 2, queued: 0 });
  });
});
