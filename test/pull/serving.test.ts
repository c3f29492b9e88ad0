import { expect, it } from 'vitest';
import { INSIDE, type Reprise } from '../../src/library/reprise.ts';
import { createTestReprise } from '../../src/testing/index.ts';
import { gate, numbers, openFresh, openIntercepted, openReprise, waitForJob } from '../support/live-reprise.ts';
import { folderWithConfig, startServe } from '../support/server-process.ts';
import { startApi, TOKEN } from '../support/start-api.ts';
import { describeEachAddressableStore } from '../support/stores.ts';
import { waitFor } from '../support/wait-for.ts';
import { OK, openPullQueue, payloadsOf, pullWorker, serveTo } from './pull-worker.ts';

/** Waits until a claim is waiting, or until none is. */
const untilWaiting = (reprise: Reprise, isWaiting = true) =>
  waitFor(async () => expect((await reprise[INSIDE].engine.pull.claimerOf('work')).hasFreeSlot).toBe(isWaiting));

const claimUntil = (url: string, signal: AbortSignal) =>
  fetch(`${url}/v1/queues/work/claim`, {
    method: 'POST',
    headers: { authorization: `Bearer ${TOKEN}` },
    body: '{"wait":"30s"}',
    signal,
  }).catch(() => {});

describeEachAddressableStore('A claim that waits', (store) => {
  it('gets the jobs that another process adds, delays, orders or replays', async () => {
    const { database, reprise } = await openFresh(store);
    reprise.queue('work', { pull: true });
    const worker = await serveTo(reprise);
    expect(await worker.claim(1, '20ms')).toEqual([]);
    const other = await openReprise(database);
    const queue = other.queue('work');
    for (const add of [
      () => queue.add(1),
      () => queue.add(1, { delay: '100ms' }),
      () => queue.add(1, { orderKey: 'k' }),
      () =>
        queue
          .addFailed(1, { message: 'No', permanent: true })
          .then(() => other.dlq.replayMatching({ confirmCount: 1 })),
    ]) {
      const claim = worker.claim(10, '30s');
      await untilWaiting(reprise);
      await add();
      expect(await worker.end(await claim)).toEqual([OK]);
    }
  });

  it('shares its queries with the other waiting claims, and each job goes to one of them', async () => {
    let claims = 0;
    const { reprise } = await openIntercepted(await store.create(), ({ kinds, run }) => {
      if (kinds.includes('claim')) claims++;
      return run();
    });
    const queue = reprise.queue('work', { pull: true });
    const worker = await serveTo(reprise);
    const waiting = numbers(100).map(() => worker.claim(2, '30s'));
    await untilWaiting(reprise);
    await worker.claim(1, '300ms');
    expect(claims).toBeLessThan(5);
    await queue.addMany(numbers(200));
    expect(payloadsOf((await Promise.all(waiting)).flat()).sort()).toEqual(numbers(200).sort());
  });

  it('leaves no job behind if its client hangs up while it waits, or while the jobs are leased', async () => {
    const [reached, held] = [gate(), gate()];
    let holds = false;
    const { reprise } = await openIntercepted(await store.create(), async ({ kinds, run }) => {
      const rows = await run();
      if (holds && kinds.includes('claim')) {
        reached.open();
        await held.opened;
      }
      return rows;
    });
    const queue = reprise.queue('work', { pull: true });
    const worker = await serveTo(reprise);
    for (const whileLeasing of [false, true]) {
      const hangUp = new AbortController();
      void claimUntil(worker.url, hangUp.signal);
      await untilWaiting(reprise);
      await worker.claim(1, '50ms');
      holds = whileLeasing;
      if (whileLeasing) await Promise.all([queue.add(1), reached.opened]);
      hangUp.abort();
      await untilWaiting(reprise, false);
      if (whileLeasing) held.open();
      else await queue.add(1);
      const jobs = await worker.claim(10, '20s');
      expect(jobs).toMatchObject([{ attempt: 1 }]);
      await worker.end(jobs);
      await waitForJob(reprise, jobs[0].id, { attempts: 1, status: 'succeeded' });
    }
  });

  it('counts as a worker, until nobody waits, calls or holds a job', async () => {
    const { queue, dlq, clock, engine, here } = await openPullQueue(store, { lease: '1h' });
    await queue.addMany([1, 2]);
    expect(await dlq.queue('work')).toMatchObject({ kind: 'pull', workers: 0, held: { reason: 'no_worker' } });
    const jobs = await here.claim(1);
    clock.skip(60_000);
    await engine.pull.dropSilent();
    expect(await dlq.queue('work')).toMatchObject({ workers: 1, held: null });
    await here.end(jobs);
    clock.skip(15_000);
    await engine.pull.dropSilent();
    expect(await dlq.queue('work')).toMatchObject({ workers: 0, held: { reason: 'no_worker' } });
    expect((await dlq.workers()).items).toEqual([]);
  });
});

it('ends the waiting claims at a shutdown, and honours their receipts after the restart', async () => {
  const folder = folderWithConfig('queues:\n  work: { pull: true, lease: 10m }\n');
  const first = await startServe(folder, { REPRISE_ADMIN_TOKEN: TOKEN });
  const { token } = (await first.post('/v1/admin/tokens', { name: 'python', role: 'worker' })).json;
  await first.post('/v1/queues/work/jobs', { n: 1 });
  const worker = pullWorker(first.url, token);
  const jobs = await worker.claim();
  const waiting = worker.claim(1, '30s');
  await worker.claim(1, '300ms');
  expect([await first.stop(), await waiting]).toEqual([0, []]);
  expect(first.output.stderr).not.toContain('no destination here');

  const second = await startServe(folder, { REPRISE_ADMIN_TOKEN: TOKEN }, ['--no-workers']);
  expect(await pullWorker(second.url, token).end(jobs)).toEqual([OK]);
  expect((await second.get(`/v1/jobs/${jobs[0].id}`)).json.status).toBe('succeeded');
});

it('keeps a worker with a scope to its queues', async () => {
  const reprise = await createTestReprise();
  for (const name of ['work', 'other']) await reprise.queue(name, { pull: true }).add(name);
  const { token } = await reprise.tokens.create({ name: 'scoped', role: 'worker', queues: ['wo*'] });
  const worker = pullWorker((await serveTo(reprise)).url, token);
  expect(await worker.end(await worker.claim())).toEqual([OK]);
  expect((await worker.post('/v1/queues/other/claim')).status).toBe(404);
  await reprise.close();
});

it.each([
  ['work/claim', { wait: '31s' }, 400, 'between 0ms and 30s'],
  ['work/claim', { wait: 20 }, 400, 'a number and a unit'],
  ['work/claim', { max: 1001 }, 400, 'max'],
  ['work/renew', {}, 400, 'receipts'],
  ['work/settle', { outcomes: [{ receipt: 'a', result: 1, snooze: '1s' }] }, 400, 'only one of'],
  ['work/settle', { outcomes: [{ receipt: 'a', error: { message: 'No', retryAfter: '1s' } }] }, 400, 'retry_after'],
  ['work/settle', { outcomes: [{ receipt: 'a', snooze: '1s', state: 'x'.repeat(17_000) }] }, 400, '16 KiB'],
  ['orders/claim', {}, 400, 'pull: true'],
  ['wrok/claim', {}, 404, 'no queue "wrok"'],
])('refuses %s with a reason (%#)', async (path, body, status, words) => {
  const api = await startApi();
  api.reprise.queue('work', { pull: true });
  const reply = await api.post(`/v1/queues/${path}`, body);
  expect([reply.status, reply.json.error.message]).toEqual([status, expect.stringContaining(words)]);
});

it('refuses pull with a destination, a handler, or options that only a handler has', async () => {
  const reprise = await createTestReprise();
  const declare = (options: object) => () => reprise.queue('work', { pull: true, ...options });
  expect(declare({ webhook: { url: 'http://127.0.0.1:1' } })).toThrow(/only one of webhook and pull/);
  expect(declare({ resume: true })).toThrow(/cannot store steps/);
  expect(declare({ concurrency: 5 })).toThrow(/globalConcurrency/);
  expect(() => declare({})().work(() => {})).toThrow(/pull workers/);
  await reprise.close();
});
