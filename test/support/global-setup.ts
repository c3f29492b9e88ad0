import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { delimiter } from 'node:path';
import pg from 'pg';
import type { TestProject } from 'vitest/node';
import { type PostgresCluster, startPostgresCluster } from './postgres-cluster.ts';
import { startRabbitMqServer } from './rabbitmq-server.ts';

declare module 'vitest' {
  interface ProvidedContext {
    /** Null where there is no PostgreSQL to test on. */
    postgresUrl: string | null;
    /** The superuser's URL on a throwaway server, for tests that make roles and databases. */
    superuserUrl: string | null;
    /** The path of the program, or null. */
    pgbouncer: string | null;
    nginx: string | null;
    chromium: string | null;
    firefox: string | null;
    promtool: string | null;
    tini: string | null;
    /** Null where there is no RabbitMQ to test on. */
    rabbitMqPort: number | null;
  }
}

/** The tests that crash a server start one of their own, so this one need not survive a crash. */
const SETTINGS = { fsync: 'off', full_page_writes: 'off', wal_init_zero: 'off', max_connections: 300 };

/** The headless shell comes first, as it takes a third less CPU than the whole browser. */
const CHROMIUMS = ['chromium-headless-shell', 'chromium', 'chromium-browser', 'google-chrome'];

/** Finds or starts the servers that all test files share. In CI, a missing one is a failure. */
export default async function setUp({ provide, vitest }: TestProject) {
  const skipped: string[] = [];
  // RabbitMQ takes seconds to start, so a run of other test files does without it.
  const needsRabbitMq = vitest.state.getPaths().some((path) => path.includes('rabbitmq'));
  const startingRabbitMq = needsRabbitMq
    ? startRabbitMqServer().catch(({ message }: Error) => void skipped.push(`The RabbitMQ tests. ${message}`))
    : undefined;
  const given = process.env.TEST_DATABASE_URL || null;
  const cluster = await startPostgresCluster().catch(({ message }: Error) => {
    skipped.push(
      given
        ? `The tests that need a PostgreSQL server of their own. ${message}`
        : `Every PostgreSQL test. ${message} ` +
            'To run most of them on another server, set TEST_DATABASE_URL to a database in which they may create schemas.',
    );
    return null;
  });
  const pgbouncer = findProgram(['pgbouncer']);
  if (!pgbouncer)
    skipped.push('The PgBouncer tests. Install it (Debian, Ubuntu: apt-get install pgbouncer), or put it on PATH.');
  const nginx = findProgram(['nginx'], '-v');
  if (!nginx) skipped.push('The test behind a TLS proxy. Install nginx (Debian, Ubuntu: apt-get install nginx-light).');
  const chromium = process.env.TEST_CHROMIUM || findProgram(CHROMIUMS);
  if (!chromium)
    skipped.push(
      "The panel's browser tests. Install Chromium (Debian: apt-get install chromium), or set TEST_CHROMIUM to its path.",
    );
  const firefox = process.env.TEST_FIREFOX || findProgram(['firefox-esr', 'firefox']);
  if (!firefox)
    skipped.push(
      "The panel's test in Firefox. Install it (Debian: apt-get install firefox-esr), or set TEST_FIREFOX to its path.",
    );
  const promtool = findProgram(['promtool']);
  if (!promtool) skipped.push('The tests of the alert rules. Install promtool (Debian: apt-get install prometheus).');
  const tini = findProgram(['tini']);
  if (!tini)
    skipped.push("The test of the Dockerfile's commands. Install tini (Debian, Ubuntu: apt-get install tini).");
  const rabbitMq = await startingRabbitMq;

  try {
    if (process.env.CI && skipped.length > 0) throw new Error(`CI may skip nothing.\n${skipped.join('\n')}`);
    if (cluster) await configure(cluster);
  } catch (error) {
    await cluster?.stop();
    await rabbitMq?.stop();
    throw error;
  }
  const superuserUrl = cluster?.url('postgres') ?? null;
  provide('superuserUrl', superuserUrl);
  provide('postgresUrl', given ?? superuserUrl);
  provide('pgbouncer', pgbouncer);
  provide('nginx', nginx);
  provide('chromium', chromium);
  provide('firefox', firefox);
  provide('promtool', promtool);
  provide('tini', tini);
  provide('rabbitMqPort', rabbitMq?.port ?? null);
  return async () => {
    await rabbitMq?.stop();
    await cluster?.stop();
    for (const what of skipped) console.warn(`SKIPPED: ${what}\n`);
  };
}

async function configure(cluster: PostgresCluster) {
  const client = new pg.Client(cluster.url('postgres'));
  await client.connect();
  for (const [name, value] of Object.entries(SETTINGS)) await client.query(`alter system set ${name} = ${value}`);
  await client.query('create role with_password');
  const [{ hba_file: rules }] = (await client.query('show hba_file')).rows;
  writeFileSync(rules, `host all +with_password 127.0.0.1/32 scram-sha-256\n${readFileSync(rules, 'utf8')}`);
  await client.end();
  await cluster.restart();
}

function findProgram(names: string[], versionFlag = '--version') {
  // Debian puts PgBouncer and nginx where only root's PATH leads.
  const folders = [...(process.env.PATH ?? '').split(delimiter), '/usr/sbin'];
  const paths = names.flatMap((name) => folders.map((folder) => `${folder}/${name}`));
  return paths.find((path) => spawnSync(path, [versionFlag]).status === 0) ?? null;
}
