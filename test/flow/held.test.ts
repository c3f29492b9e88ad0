import { describe, expect, it } from 'vitest';
import type { Driver } from '../../src/store/driver.ts';
import { openInstance, range, START } from '../conformance/instance.ts';
import { outage } from '../support/live-reprise.ts';
import { startApi } from '../support/start-api.ts';
import { describeEachStore } from '../support/stores.ts';
import { errorWith, openQueue, openTripped, Upstream } from './flaky-queue.ts';

const since = new Date(START);

describeEachStore('Held jobs', (store) => {
  it('are judged by the workers that are alive after the clock has been set back', async () => {
    const { reprise, dlq, clock, another } = await openInstance(store);
    const dead = await another();
    clock.skip('1d');
    dead.reprise.queue('abandoned').work(() => {});
    reprise.queue('served').work(() => {});
    for (const instance of [dead.reprise, reprise]) await instance.drain();
    clock.setBack('1d');
    expect((await dlq.workers()).items).toMatchObject([{ queues: ['served'], seenAt: since }]);
  });

  it('wait with their attempts intact in a queue that nobody serves, and are shown until somebody does', async () => {
    const instance = await openInstance(store);
    const { reprise, dlq } = instance;
    await reprise.queue('work').addMany(range(3));
    await reprise.queue('work').add('not yet due', { delay: '30d' });
    await reprise.advance('8d');
    const held = { queue: 'work', reason: 'no_worker', count: 3, since };
    expect(await dlq.stats()).toMatchObject({ queued: 4, held: 3, heldQueues: [held] });
    expect(await dlq.queue('work')).toMatchObject({ workers: 0, held, oldestDueAt: since });

    const [worker, upstream] = [await instance.another(), new Upstream()];
    upstream.serve(worker, {});
    await worker.reprise.drain();
    expect(upstream.calls.map(({ attempt }) => attempt)).toEqual([1, 1, 1]);
    expect(await dlq.queue('work')).toMatchObject({ workers: 1, held: null, oldestDueAt: null });
  });

  it('name a pause before a breaker, and are counted for one queue or for all', async () => {
    const { reprise, queue, dlq } = await openTripped(store);
    await queue.addMany(range(2));
    await reprise.queue('unserved').add(1);
    expect(await dlq.stats({ queue: 'work' })).toMatchObject({ held: 2, heldQueues: [{ reason: 'breaker', since }] });
    await queue.pause();
    await reprise.advance('1m');
    expect(await dlq.stats()).toMatchObject({ held: 3, heldQueues: [{ reason: 'no_worker' }, { reason: 'paused' }] });
  });

  it('do not include the backlog of a queue that is moving, or an empty queue that is paused', async () => {
    const { reprise, queue, dlq } = await openQueue(store, {});
    await queue.addMany(range(2));
    await reprise.queue('empty').pause();
    expect(await dlq.stats()).toMatchObject({ queued: 2, held: 0, heldQueues: [] });
    expect(await dlq.queue('work')).toMatchObject({ oldestDueAt: since });
  });
});

describeEachStore('Live workers', (store) => {
  it('are listed with their queues, until they close or go silent', async () => {
    const { dlq, clock, another } = await openInstance(store);
    const [closing, silent] = [await another(), await another()];
    for (const name of ['mail', 'sms']) {
      closing.reprise.queue(name).work(() => {});
      await closing.reprise.drain();
    }
    clock.skip(1);
    silent.reprise.queue('mail').work(() => {});
    await silent.reprise.drain();
    expect(await dlq.workers()).toMatchObject({
      total: 2,
      items: [{ pid: process.pid, queues: ['mail', 'sms'], startedAt: since }, { queues: ['mail'] }],
    });

    await closing.reprise.close();
    clock.skip('14s');
    expect((await dlq.queues()).items).toMatchObject([{ workers: 1 }, { workers: 0 }]);
    clock.skip('1s');
    expect(await dlq.workers()).toEqual({ items: [], total: 0 });
    await silent.reprise.drain();
    expect((await dlq.workers()).items).toMatchObject([{ seenAt: new Date(clock.now()) }]);
  });

  it('still show the stats when the database takes no writes', async () => {
    let full = false;
    const wrap = (driver: Driver): Driver => ({
      ...driver,
      run: (mode, statements) => (full && mode === 'write' ? outage() : driver.run(mode, statements)),
    });
    const { reprise, dlq, clock } = await openInstance(store, { wrap });
    reprise.queue('work').work(() => {});
    await reprise.queue('work').add(1);
    await reprise.drain();
    full = true;
    clock.skip('10s');
    expect(await dlq.stats()).toMatchObject({ succeeded: 1 });
  });
});

describe('Flow over HTTP', () => {
  it('shows the rate limit, the breaker, the held jobs and the workers', async () => {
    const { reprise, get } = await startApi();
    const queue = reprise.queue('hooks', { rateLimit: { max: 1000, per: '1s' }, breaker: true, concurrency: 10 });
    queue.work(() => Promise.reject(errorWith(503)));
    await queue.addMany(range(10));
    await reprise.drain();
    await queue.addMany(range(3));
    const time = (laterMs: number) => new Date(reprise.clock.now() + laterMs).toISOString();

    const held = { queue: 'hooks', reason: 'breaker', count: 3, since: time(0) };
    expect((await get('/v1/admin/queues/hooks')).json).toMatchObject({
      rate_limit: { max: 1000, per_ms: 1000 },
      breaker: { state: 'open', opened_at: time(0), next_probe_at: time(5000), failures: 10, cooldown_ms: 5000 },
      workers: 1,
      oldest_due_at: time(0),
      held,
    });
    expect((await get('/v1/admin/dlq/stats')).json).toMatchObject({ held: 3, held_queues: [held] });
    expect((await get('/v1/admin/workers')).json).toMatchObject({
      items: [{ pid: process.pid, queues: ['hooks'], seen_at: time(0) }],
      total: 1,
    });
  });
});
