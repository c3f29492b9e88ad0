import { setTimeout as sleep } from 'node:timers/promises';
import sql from 'sql-template-tag';
import { expect, it } from 'vitest';
import { LOSSES_BEFORE_ALONE } from '../../src/core/jobs/suspects.ts';
import type { Reprise } from '../../src/index.ts';
import { SUSPECT_LANE } from '../../src/store/queries/jobs/lanes.ts';
import { TestClock } from '../../src/testing/test-clock.ts';
import { expireLeases } from '../support/expire-leases.ts';
import {
  gate,
  historyOf,
  numbers,
  openFresh,
  openIntercepted,
  openOnClock,
  openReprise,
  untilAborted,
  waitForCounts,
  waitForJob,
} from '../support/live-reprise.ts';
import { runScript, type ScriptTools } from '../support/script-process.ts';
import { describeEachAddressableStore, type TestDatabase } from '../support/stores.ts';
import { waitFor } from '../support/wait-for.ts';

/** Exits with 1 on a poison job, and with 0 once no work is left. */
async function fragileWorker({ reprise, sleep }: ScriptTools) {
  for (const [name, concurrency] of Object.entries({ wide: 5, narrow: 1, vast: 200 })) {
    reprise.queue(name).work(
      async ({ payload }) => {
        if (payload === 'slow poison') await sleep(2600);
        return String(payload).endsWith('poison') ? process.exit(1) : sleep(Number(payload));
      },
      { concurrency },
    );
  }
  for (let left = 1; left > 0; await sleep(20)) {
    const { queued, running } = await reprise.dlq.stats();
    left = queued + running;
  }
  await reprise.close();
}

/** Restarts the worker until it has nothing left to do, and gives the number of crashes. */
async function restartInALoop(reprise: Reprise, database: string, lease: '300ms' | '1h') {
  for (let crashes = 0; ; crashes++) {
    const { code, stderr } = await runScript({ database, lease }, fragileWorker).ended;
    expect(stderr).toBe('');
    if (code === 0) return crashes;
    await recoverFromCrash(reprise);
  }
}

function recoverFromCrash(reprise: Reprise) {
  return waitFor(async () => {
    await expireLeases(reprise);
    await reprise.tick();
    expect(await reprise.dlq.stats()).toMatchObject({ running: 0 });
  });
}

async function blameOf(db: TestDatabase) {
  const [rows] = await db.driver().run('read', [{ sql: sql`select blame from reprise_live where queue = 'suspect'` }]);
  return rows[0].blame;
}

function markAsSuspects(db: TestDatabase, queue: string, losses: number) {
  const mark = sql`update reprise_live set losses = ${losses}, lane = ${SUSPECT_LANE} where queue = ${queue}`;
  return db.driver().run('write', [{ sql: mark }]);
}

describeEachAddressableStore('crash loops', (store) => {
  it('dead-letters the one job that exits the process, and runs all the others', async () => {
    const { reprise, database } = await openFresh(store, { background: false });
    const added = await reprise.queue('wide').addMany(numbers(30).map((index) => (index === 7 ? 'poison' : 5)));

    expect(await restartInALoop(reprise, database, '1h')).toBe(4);
    expect(await reprise.dlq.get(added[7]?.id as string)).toMatchObject({
      status: 'pending',
      reason: 'crash_loop',
      errorCode: 'crash_loop',
      retriesUsed: 0,
      history: historyOf('lease_lost', 'lease_lost', 'lease_lost', 'lease_lost'),
    });
    expect(await reprise.dlq.stats()).toMatchObject({ succeeded: 29, total: 1 });
  });

  it('spares a slow innocent job that several poison jobs in other queues keep killing', async () => {
    const { reprise, database } = await openFresh(store, { background: false });
    const innocent = await reprise.queue('wide').add(600);
    await reprise.queue('narrow').addMany(['poison', 'poison', 'poison', 'poison', 1]);

    // The innocent job outlasts this lease, so the next suspect starts beside it.
    await restartInALoop(reprise, database, '300ms');
    const job = await reprise.job(innocent.id);
    expect(job?.status).toBe('succeeded');
    expect(job?.history[0]?.outcome).toBe('lease_lost');
    expect(await reprise.dlq.stats()).toMatchObject({ succeeded: 2, pending: 4 });
    expect((await reprise.dlq.search({ reason: 'crash_loop', queue: 'narrow' })).total).toBe(4);
  }, 120_000);

  it('reruns all the jobs of a killed process at once, in every queue', async () => {
    const { reprise, database } = await openFresh(store, { background: false });
    for (const name of ['a', 'b']) await reprise.queue(name).addMany(numbers(200));
    const killed = runScript({ database }, ({ reprise }) => {
      for (const name of ['a', 'b']) reprise.queue(name).work(() => new Promise(() => {}), { concurrency: 200 });
    });
    await waitForCounts(reprise, { running: 400 });
    await killed.kill('SIGKILL');
    await recoverFromCrash(reprise);

    // No job ends until all of them are running.
    const next = await openReprise(database);
    const allRunning = gate();
    let started = 0;
    for (const name of ['a', 'b']) {
      next.queue(name).work(() => (++started === 400 ? allRunning.open() : allRunning.opened), { concurrency: 200 });
    }
    await waitForCounts(reprise, { succeeded: 400 });
  });

  it('finds one poison job among 200 in a few crashes, and runs at most four innocent ones alone', async () => {
    const { reprise, database } = await openFresh(store, { background: false });
    const added = await reprise.queue('vast').addMany(numbers(200).map((index) => (index === 130 ? 'poison' : 50)));

    expect(await restartInALoop(reprise, database, '1h')).toBeLessThanOrEqual(6);
    expect((await reprise.dlq.search()).events).toMatchObject([{ id: added[130].id, reason: 'crash_loop' }]);
    const jobs = await Promise.all(added.map(({ id }) => reprise.job(id)));
    expect(jobs.filter(({ status }) => status === 'succeeded')).toHaveLength(199);
    expect(jobs.filter(({ status, attempts }) => status === 'succeeded' && attempts > 5).length).toBeLessThanOrEqual(4);
  });

  it('spares a long innocent job that starts while a slow poison job is running', async () => {
    const db = await store.create();
    const reprise = await openReprise(db.database, { background: false });
    const [poison, innocent] = [
      await reprise.queue('wide').add('slow poison'),
      await reprise.queue('narrow').add(1500),
    ];
    await markAsSuspects(db, 'wide', 2);
    await markAsSuspects(db, 'narrow', LOSSES_BEFORE_ALONE);

    await restartInALoop(reprise, db.database, '1h');
    expect(await reprise.job(innocent.id)).toMatchObject({ status: 'succeeded' });
    expect(await reprise.dlq.get(poison.id)).toMatchObject({ reason: 'crash_loop' });
  });

  it('takes no lease for a run alone until the other handlers have had time to finish', async () => {
    const db = await store.create();
    const order: string[] = [];
    const { reprise } = await openIntercepted(db, async ({ kinds, run }) => {
      const results = await run();
      if (kinds.includes('claim') && results.flat().some(({ payload }) => payload === '"suspect"'))
        order.push('leased');
      return results;
    });
    const { id } = await reprise.queue('suspect').add('suspect');
    await markAsSuspects(db, 'suspect', LOSSES_BEFORE_ALONE);
    await reprise.queue('other').add(1);
    reprise.queue('other').work(async () => {
      reprise.queue('suspect').work(() => {});
      await sleep(600);
      order.push('other finished');
    });

    await waitForJob(reprise, id, { status: 'succeeded' });
    expect(order).toEqual(['other finished', 'leased']);
  });

  it('stops blaming a suspect that outlasts its time alone, before it lets other work start', async () => {
    const db = await store.create();
    const { reprise } = await openOnClock(db, new TestClock(), { lease: 500 });
    await reprise.queue('suspect').add(1);
    await markAsSuspects(db, 'suspect', LOSSES_BEFORE_ALONE);
    const started = gate();
    reprise.queue('suspect').work(() => new Promise(started.open));
    await started.opened;
    await sleep(700);
    expect(await blameOf(db)).toBe(2);

    reprise.queue('other').work(async () => ({ blame: await blameOf(db) }));
    await waitForJob(reprise, (await reprise.queue('other').add(1)).id, { result: { blame: null } });
  });

  it('narrows down across queues after a third lost lease, and does not run them all alone', async () => {
    const db = await store.create();
    const reprise = await openReprise(db.database, { lease: '1h' });
    const names = numbers(10).map((index) => `queue-${index}`);
    for (const name of names) {
      await reprise.queue(name).addMany(numbers(4));
      await markAsSuspects(db, name, LOSSES_BEFORE_ALONE);
    }
    const groupIsFull = gate();
    let [running, most] = [0, 0];
    for (const name of names) {
      reprise.queue(name).work(async () => {
        most = Math.max(most, ++running);
        if (running === 10) groupIsFull.open();
        await groupIsFull.opened;
        running--;
      });
    }

    await waitForCounts(reprise, { succeeded: 40 });
    expect(most).toBe(10);
  });

  it('runs each queue’s suspects a quarter of its concurrency at a time, beside its other jobs and other queues', async () => {
    const db = await store.create();
    const reprise = await openReprise(db.database, { lease: '1h' });
    const started: Record<string, number> = {};
    for (const name of ['a', 'b']) {
      await reprise.queue(name).addMany(Array(30).fill('suspect'));
      await markAsSuspects(db, name, 2);
      await reprise.queue(name).addMany(Array(30).fill('ordinary'));
    }
    for (const name of ['a', 'b']) {
      reprise.queue<string>(name).work((job) => {
        started[`${name} ${job.payload}`] = (started[`${name} ${job.payload}`] ?? 0) + 1;
        return untilAborted(job);
      });
    }

    await waitFor(() =>
      expect(started).toEqual({ 'a suspect': 5, 'a ordinary': 15, 'b suspect': 5, 'b ordinary': 15 }),
    );
  });
});
