import { setTimeout as sleep } from 'node:timers/promises';
import sql from 'sql-template-tag';
import { expect, it } from 'vitest';
import { LAST_CHANCE } from '../../src/core/job-state.ts';
import type { Reprise } from '../../src/index.ts';
import { SUSPECT_LANE } from '../../src/store/queries/lanes.ts';
import { expireLeases } from '../support/expire-leases.ts';
import {
  gate,
  historyOf,
  numbers,
  openFresh,
  openIntercepted,
  openReprise,
  waitForCounts,
  waitForJob,
} from '../support/live-reprise.ts';
import { runScript, type ScriptTools } from '../support/script-process.ts';
import { describeEachAddressableStore, type TestDatabase } from '../support/stores.ts';
import { waitFor } from '../support/wait-for.ts';

/** Exits with 1 on a poison job, and with 0 once no work is left. */
async function fragileWorker({ reprise, sleep }: ScriptTools) {
  for (const [name, concurrency] of Object.entries({ wide: 5, narrow: 1 })) {
    reprise.queue(name).work(({ payload }) => (payload === 'poison' ? process.exit(1) : sleep(Number(payload))), {
      concurrency,
    });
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
    await waitFor(async () => {
      await expireLeases(reprise);
      await reprise.tick();
      expect(await reprise.dlq.stats()).toMatchObject({ running: 0 });
    });
  }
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

  it('takes no lease for a last chance until the other handlers have had time to finish', async () => {
    const db = await store.create();
    const order: string[] = [];
    const { reprise } = await openIntercepted(db, async ({ kind, run }) => {
      const results = await run();
      if (kind === 'claim' && results.flat().some(({ losses }) => losses === LAST_CHANCE)) order.push('leased');
      return results;
    });
    const { id } = await reprise.queue('suspect').add(1);
    await markAsSuspects(db, 'suspect', LAST_CHANCE);
    await reprise.queue('other').add(1);
    reprise.queue('other').work(async () => {
      reprise.queue('suspect').work(() => {});
      await sleep(600);
      order.push('other finished');
    });

    await waitForJob(reprise, id, { status: 'succeeded' });
    expect(order).toEqual(['other finished', 'leased']);
  });

  it('lets other work go on when a last chance outlasts its lease', async () => {
    const db = await store.create();
    const reprise = await openReprise(db.database, { lease: '500ms' });
    await reprise.queue('suspect').add(1);
    await markAsSuspects(db, 'suspect', LAST_CHANCE);
    const started = gate();
    reprise.queue('suspect').work(() => new Promise(started.open));
    await started.opened;

    reprise.queue('other').work(() => {});
    await waitForJob(reprise, (await reprise.queue('other').add(1)).id, { status: 'succeeded' });
  });

  it('runs one suspect at a time across queues, within each queue’s concurrency', async () => {
    const db = await store.create();
    const reprise = await openReprise(db.database);
    const running: Record<string, number> = { a: 0, b: 0, suspect: 0, ordinary: 0 };
    const most = { ...running };
    for (const name of ['a', 'b']) {
      await reprise.queue(name).addMany(Array(10).fill('suspect'));
      await markAsSuspects(db, name, 1);
      await reprise.queue(name).addMany(Array(60).fill('ordinary'));
    }
    for (const name of ['a', 'b']) {
      reprise.queue<string>(name).work(
        async ({ payload }) => {
          for (const key of [name, payload]) most[key] = Math.max(most[key], ++running[key]);
          await sleep(10);
          for (const key of [name, payload]) running[key]--;
        },
        { concurrency: 3 },
      );
    }

    await waitForCounts(reprise, { succeeded: 140 });
    expect(most).toMatchObject({ a: 3, b: 3, suspect: 1 });
  });
});
