import { expect, it } from 'vitest';
import { claimFreely } from '../../src/store/queries/flow/gates.ts';
import { newLease } from '../../src/store/queries/jobs/claims.ts';
import { ORDINARY_LANES } from '../../src/store/queries/jobs/lanes.ts';
import { HOUR, range, START } from '../conformance/instance.ts';
import { addEntries } from '../conformance/situations.ts';
import { gate } from '../support/live-reprise.ts';
import { describeEachStore } from '../support/stores.ts';
import { mostWithin, openQueue, openTripped } from './flaky-queue.ts';

describeEachStore('An open breaker', (store) => {
  it('probes a backlog of 1,000 one job at a time, at waits that double up to a minute', async () => {
    const { reprise, queue, upstream, dlq } = await openTripped(store);
    await queue.addMany(range(1000));
    await reprise.advance('200s');
    expect(upstream.times).toEqual([5, 15, 35, 75, 135, 195].map((seconds) => seconds * 1000));
    expect(upstream.calls.map(({ payload }) => payload)).toEqual([999, 0, 998, 1, 997, 2]);
    expect(await dlq.stats()).toMatchObject({ queued: 994, held: 994, pending: 0 });
  });

  it('probes with the job that has used the fewest attempts, however late or low it is', async () => {
    const { reprise, queue, upstream, clock } = await openTripped(store);
    clock.skip(2 * HOUR);
    await queue.add('fresh', { priority: 'low' });
    await reprise.drain();
    expect(upstream.calls).toMatchObject([{ payload: 'fresh' }]);
  });

  it('lets no instance probe while the probe of another is in flight', async () => {
    const { queue, upstream, clock, another, breaker } = await openTripped(store);
    const instances = await Promise.all(range(4).map(() => another()));
    const [started, finished] = [gate(), gate()];
    let probes = 0;
    for (const { reprise } of instances) {
      reprise.queue('work', { breaker: true, lease: '1h' }).work(() => {
        probes++;
        started.open();
        return finished.opened;
      });
    }
    await queue.addMany(range(5));
    clock.skip('5s');
    const drains = instances.map(({ reprise }) => reprise.drain());
    await started.opened;
    const late = await another();
    upstream.serve(late, { breaker: true });
    await late.reprise.advance('10m');
    expect([probes, upstream.calls.length]).toEqual([1, 0]);
    expect(await breaker()).toMatchObject({ state: 'probing' });

    finished.open();
    await Promise.all(drains);
    expect(await breaker()).toMatchObject({ state: 'closed' });
  });

  it('closes when a probe succeeds, and then ramps up', async () => {
    const { reprise, queue, upstream, breaker } = await openTripped(store);
    const events: unknown[] = [];
    reprise.on('breaker', (event) => events.push(event));
    await queue.addMany(range(300));
    upstream.down = false;
    await reprise.advance('6s');
    expect(await breaker()).toMatchObject({ state: 'closed', openedAt: null, nextProbeAt: null });
    expect(events).toEqual([{ queue: 'work', state: 'closed' }]);
    const inHalfSecond = (from: number) => upstream.times.filter((at) => at >= from && at < from + 500).length;
    expect(inHalfSecond(5000)).toBeLessThan(10);
    expect(inHalfSecond(5500)).toBeGreaterThan(inHalfSecond(5000));
    expect(inHalfSecond(5500)).toBeLessThan(20);

    reprise.clock.skip('4s');
    await reprise.drain();
    expect(upstream.calls).toHaveLength(300);
  });

  it('keeps to the rate limit while it probes and ramps up', async () => {
    const options = { rateLimit: { max: 2, per: '1s' }, breaker: { cooldown: '10ms', maxCooldown: '10ms' } } as const;
    const { reprise, queue, upstream, breaker } = await openQueue(store, options);
    await queue.addMany(range(30));
    upstream.down = true;
    await reprise.advance('7s');
    expect(await breaker()).toMatchObject({ state: 'open' });
    upstream.down = false;
    await reprise.advance('10s');
    expect(upstream.calls).toHaveLength(30);
    expect(mostWithin(upstream.times, 1000)).toBe(2);
  });

  it.each([
    ['ahead of', range(20)],
    ['on both sides of', [...range(20), 'poison']],
  ])('is not held open by jobs that always fail, %s the healthy ones', async (_, later) => {
    const { reprise, queue, dlq, breaker } = await openQueue(store, { breaker: true, retry: { every: '1s' } });
    await queue.addMany(Array(15).fill('poison'));
    await reprise.drain();
    expect(await breaker()).toMatchObject({ state: 'open' });
    await queue.addMany(later);
    await reprise.advance('1m');
    expect(await dlq.stats()).toMatchObject({ succeeded: 20 });
  });

  it('is not held open by retries that have expired', async () => {
    const opened = await openTripped(store, { retry: { every: '1m', ttl: '30m' } });
    const { reprise, upstream, clock, dlq } = opened;
    clock.skip('1h');
    await reprise.drain();
    expect(upstream.calls).toEqual([]);
    expect(await dlq.stats()).toMatchObject({ pending: 10 });

    await opened.queue.add('fresh');
    await reprise.drain();
    expect(upstream.calls).toHaveLength(1);
  });

  it('lets a single replay pass again when its lease is lost', async () => {
    const opened = await openTripped(store, { breaker: { cooldown: '1h' } });
    const { reprise, upstream, dlq, engine, clock } = opened;
    const [id] = await addEntries(opened, 'work', 1);
    const operator = await opened.another();
    await operator.dlq.replay(id);
    const request = { queue: 'work', lanes: ORDINARY_LANES, limit: 1 };
    expect(await claimFreely(engine.runtime.store, newLease(engine.runtime.store, 1000), request)).toHaveLength(1);
    clock.skip('1m');
    await operator.engine.recoverLeases();
    upstream.down = false;
    await reprise.drain();
    expect(await dlq.get(id)).toMatchObject({ status: 'resolved' });
  });

  it('lets a single replay pass, and closes if that succeeds', async () => {
    const opened = await openTripped(store);
    const { reprise, upstream, dlq, breaker } = opened;
    const [id] = await addEntries(opened, 'work', 1);
    await dlq.replay(id);
    await reprise.drain();
    expect(await dlq.get(id)).toMatchObject({ status: 'pending', attempts: 2 });
    expect(await breaker()).toMatchObject({ state: 'open' });

    upstream.down = false;
    await dlq.replay(id);
    await reprise.drain();
    expect(await dlq.get(id)).toMatchObject({ status: 'resolved' });
    expect(await breaker()).toMatchObject({ state: 'closed' });
  });

  it('holds a bulk replay and a retry made due', async () => {
    const opened = await openTripped(store);
    const { reprise, upstream, dlq } = opened;
    await addEntries(opened, 'work', 8);
    await dlq.replayMatching({ confirmCount: 8 });
    await dlq.retryWaiting();
    await reprise.advance('4s');
    expect(upstream.calls).toEqual([]);
    expect(await dlq.stats()).toMatchObject({ held: 18 });

    upstream.down = false;
    await reprise.advance('5s');
    expect(await dlq.stats()).toMatchObject({ resolved: 18, held: 0 });
  });

  it('gives a job that it deferred 50 times, and that then fails, one attempt and the first wait', async () => {
    const options = { breaker: { cooldown: '1m' }, retry: { delays: ['1h', '2h'] } } as const;
    const { reprise, queue, dlq } = await openTripped(store, options);
    const { id } = await queue.add('deferred');
    for (const _ of range(50)) await reprise.advance('1s');
    await reprise.advance('10s');
    expect(await dlq.get(id)).toMatchObject({ attempts: 1, nextRetryAt: new Date(START + 60_000 + HOUR) });
  });

  it('holds nothing once it is turned off', async () => {
    const { queue, upstream, another } = await openTripped(store);
    await queue.addMany(range(5));
    const next = await another();
    upstream.serve(next, { breaker: false });
    await next.reprise.tick({ budget: '10s' });
    expect(upstream.calls).toHaveLength(5);
    expect(await next.dlq.queue('work')).toMatchObject({ breaker: null, held: null });
  });
});
