import { describe, expect, it, onTestFinished } from 'vitest';
import { postgresDriver } from '../../src/store/postgres/postgres-driver.ts';
import { readNextDue } from '../../src/store/queries/jobs/due-jobs.ts';
import { claimAbandoned, readLeased, renewLeases } from '../../src/store/queries/jobs/leases.ts';
import { HOUR, type Instance, MINUTE, openInstance, range } from '../conformance/instance.ts';
import { connect, freshDatabase, query, superuserUrl } from '../support/postgres.ts';
import { waitFor } from '../support/wait-for.ts';
import { type Effort, explainer } from './explain.ts';

const BACKLOG = 10_000;
const LIMIT = 200;

/** An instance on a database of its own, in which only the test vacuums or holds a snapshot. */
async function openMeasured() {
  const { url } = await freshDatabase();
  const { wrap, measure } = explainer(url, 'reprise');
  const driver = (now?: () => number) => {
    const opened = postgresDriver(url, 'reprise', now);
    onTestFinished(() => opened.close());
    return opened;
  };
  const instance = await openInstance(
    { name: 'PostgreSQL', create: async () => ({ database: url, driver }) },
    { wrap },
  );
  for (const { tablename } of await query(url, `select tablename from pg_tables where schemaname = 'reprise'`))
    await query(url, `alter table reprise.${tablename} set (autovacuum_enabled = false)`);
  return { ...instance, url, measure };
}

async function churn({ reprise, worker }: Instance, count: number) {
  await reprise.queue('mail').addMany(range(count), { key: String });
  await Promise.all((await worker.claim('mail', count)).map((job) => worker.succeed(job)));
}

/** All that a worker asks of the database for one claim, half of which fails. */
async function workOneClaim({ worker, engine }: Instance) {
  const { store } = engine.runtime;
  await readNextDue(store, ['mail']);
  const jobs = await worker.claim('mail', LIMIT);
  expect(jobs).toHaveLength(LIMIT);
  const { token } = jobs[0];
  await renewLeases(store, [{ token, until: store.now() + MINUTE }]);
  await readLeased(store, [token]);
  await claimAbandoned(store, MINUTE, new Set());
  await Promise.all(jobs.map((job, index) => (index % 2 ? worker.succeed(job) : worker.fail(job))));
}

const wasteful = (efforts: Effort[]) => efforts.filter(({ rows }) => rows > 4 * LIMIT);
const pagesOf = (efforts: Effort[]) => efforts.reduce((sum, { pages }) => sum + pages, 0);

describe.skipIf(!superuserUrl)('With statistics that say the tables are empty', () => {
  it.each([
    ['have never been used', 0],
    ['have been drained', 1000],
  ])('when they %s, eight claimers keep to their limit and read no more than they take', async (_, earlier) => {
    const instance = await openMeasured();
    const { reprise, url, measure, clock } = instance;
    await churn(instance, earlier);
    clock.skip(2 * HOUR);
    await reprise.drain();
    await query(url, 'vacuum analyze');
    await reprise.queue('mail').addMany(range(BACKLOG), { key: String });

    const claimers = await Promise.all(range(8).map(() => instance.another()));
    const claims = await Promise.all(claimers.map(({ worker }) => worker.claim('mail', 10)));
    expect(claims.map(({ length }) => length)).toEqual(Array(8).fill(10));
    expect(new Set(claims.flat().map(({ id }) => id)).size).toBe(80);
    await Promise.all(claims.flat().map((job) => instance.worker.succeed(job)));

    const firstAttempts = await measure(async () => {
      await reprise.queue('mail').addMany(range(LIMIT), { key: (number) => String(2 * number) });
      await workOneClaim(instance);
    });
    expect(Math.max(...firstAttempts.map(({ rows }) => rows))).toBeGreaterThanOrEqual(LIMIT);
    expect(wasteful(firstAttempts)).toEqual([]);

    await Promise.all((await instance.worker.claim('mail', BACKLOG)).map((job) => instance.worker.fail(job)));
    clock.skip(2 * MINUTE);
    expect(wasteful(await measure(() => workOneClaim(instance)))).toEqual([]);
  });
});

describe.skipIf(!superuserUrl)('While a snapshot is held open', () => {
  it('claims pay only for the dead rows, and recover once it ends', async () => {
    const instance = await openMeasured();
    const { reprise, url, measure } = instance;
    const oneClaim = async () => {
      await reprise.queue('mail').addMany(range(LIMIT));
      return measure(() => instance.worker.claim('mail', LIMIT));
    };
    const atFirst = pagesOf(await oneClaim());
    const reader = await connect(url);
    await reader.query('begin isolation level repeatable read; select 1');
    await churn(instance, BACKLOG);
    await query(url, 'vacuum reprise.reprise_live');

    const during = await oneClaim();
    expect(wasteful(during)).toEqual([]);
    expect(pagesOf(during)).toBeLessThan(atFirst + BACKLOG / 10);

    await reader.query('commit');
    await waitFor(async () => {
      await query(url, 'vacuum reprise.reprise_live');
      expect(pagesOf(await oneClaim())).toBeLessThan(pagesOf(during) - BACKLOG / 100);
    });
  });

  it('has the live table vacuumed by its number of dead rows, whatever its size', async () => {
    const { url } = await openMeasured();
    const [{ reloptions }] = await query(url, `select reloptions from pg_class where relname = 'reprise_live'`);
    expect(reloptions).toEqual(expect.arrayContaining(['autovacuum_vacuum_scale_factor=0', 'vacuum_truncate=false']));
  });
});

describe.skipIf(!superuserUrl)('With many retries waiting', () => {
  const WAITING = 2000;

  async function openWithRetries() {
    const instance = await openMeasured();
    const mail = instance.reprise.queue('mail');
    await Promise.all(range(WAITING).map((number) => mail.addFailed(number, new Error('Down'))));
    return instance;
  }
  const mostRows = (efforts: Effort[]) => Math.max(...efforts.map(({ rows }) => rows));

  it('"retry waiting" reads each of them once, even with no statistics', async () => {
    const { dlq, measure } = await openWithRetries();
    const efforts = await measure(async () =>
      expect(await dlq.retryWaiting()).toEqual({ queued: 50, remaining: WAITING - 50 }),
    );
    expect(mostRows(efforts)).toBeLessThan(2 * WAITING);
  });

  it('the pages of those that wait and of those that run read neither group whole', async () => {
    const { dlq, measure, url, clock, worker } = await openWithRetries();
    clock.skip(2 * MINUTE);
    await worker.claim('mail', 3);
    await query(url, 'analyze');
    const efforts = await measure(async () => {
      expect((await dlq.search({ status: 'retrying', running: false })).total).toBe(WAITING - 3);
      expect((await dlq.search({ status: 'retrying,replaying', running: true })).total).toBe(3);
    });
    expect(wasteful(efforts)).toEqual([]);
  });
});
