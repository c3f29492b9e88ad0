import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { allowanceAt } from '../../src/core/flow/rate-limit.ts';
import { openInstance, range } from '../conformance/instance.ts';
import { addEntries } from '../conformance/situations.ts';
import { seeded } from '../support/seeded.ts';
import { describeEachStore } from '../support/stores.ts';
import { mostWithin, openQueue, Upstream } from './flaky-queue.ts';

const rateLimit = { max: 5, per: '1s' } as const;

describe('An allowance', () => {
  it('never lets more than max into a period, whenever the claims come and whatever they take', () => {
    const claims = fc.array(fc.tuple(fc.nat(60), fc.integer({ min: 1, max: 30 })), { minLength: 100, maxLength: 300 });
    fc.assert(
      fc.property(fc.integer({ min: 1, max: 120 }), fc.integer({ min: 1, max: 2000 }), claims, (max, perMs, steps) => {
        const starts: number[] = [];
        let [now, nextAllowedAt] = [10_000, 0];
        for (const [gapMs, wanted] of steps) {
          now += gapMs;
          const { count, from, intervalMs } = allowanceAt({ max, perMs }, nextAllowedAt, now);
          const taken = Math.min(count, wanted);
          if (taken > 0) nextAllowedAt = from + taken * intervalMs;
          starts.push(...Array(taken).fill(now));
        }
        expect(starts.findIndex((at, index) => starts[index + max] < at + perMs)).toBe(-1);
      }),
      seeded(),
    );
  });
});

describeEachStore('A rate limit', (store) => {
  it('spaces attempts evenly, and waiting uses none', async () => {
    const { reprise, queue, upstream, dlq } = await openQueue(store, { rateLimit });
    await queue.addMany(range(12));
    await reprise.advance('1s');
    expect(await dlq.stats()).toMatchObject({ succeeded: 6, queued: 6, total: 0, held: 0 });

    await reprise.advance('2s');
    expect(upstream.calls).toMatchObject(range(12).map((payload) => ({ payload, attempt: 1 })));
    expect(mostWithin(upstream.times, 1000)).toBe(5);
    expect(mostWithin(upstream.times, 180)).toBe(1);
  });

  it('saves nothing up while the queue is idle or paused', async () => {
    const { reprise, queue, upstream } = await openQueue(store, { rateLimit });
    await queue.add('first');
    await reprise.advance('1h');
    await queue.pause();
    await queue.addMany(range(10));
    await reprise.advance('1h');
    await queue.resume();
    await reprise.drain();
    expect(upstream.calls).toHaveLength(2);
  });

  it('holds across eight claimers', async () => {
    const first = await openInstance(store);
    const instances = [first, ...(await Promise.all(range(7).map(() => first.another())))];
    const upstream = new Upstream();
    const [queue] = instances.map((instance) => upstream.serve(instance, { rateLimit: { max: 200, per: '1s' } }));
    await queue.addMany(range(100));
    for (const round of range(3)) {
      await Promise.all(instances.map(({ reprise }) => reprise.drain()));
      // Each round is long enough after the last to catch up by the 20 ms allowed, and no more.
      expect(upstream.calls).toHaveLength(4 * (round + 1));
      first.clock.skip(100);
    }
    expect(new Set(upstream.calls.map(({ payload }) => payload)).size).toBe(12);
  });

  it('counts retries, single replays and bulk replays along with new jobs', async () => {
    const opened = await openQueue(store, { rateLimit, retry: { every: 0, maxRetries: 1 } });
    const { reprise, queue, upstream, dlq } = opened;
    const ids = await addEntries(opened, 'work', 12);
    await dlq.replayMany(ids.slice(0, 6));
    await dlq.replayMatching({ confirmCount: 6, rate: 1000 });
    await queue.addMany(['poison', 'poison', 'new']);

    await reprise.advance('5s');
    expect(await dlq.stats()).toMatchObject({ resolved: 12, succeeded: 1, pending: 2 });
    expect(upstream.calls).toHaveLength(17);
    expect(mostWithin(upstream.times, 1000)).toBe(5);
  });

  it('gives a job that was deferred 50 times, and then fails, one attempt and the first wait', async () => {
    const options = { rateLimit: { max: 1, per: '1m' }, retry: { delays: ['5m', '1h'] } } as const;
    const { reprise, queue, upstream, dlq, clock } = await openQueue(store, options);
    await queue.add('first');
    const { id } = await queue.add('poison');
    for (const _ of range(50)) await reprise.advance('1s');
    expect(upstream.calls).toHaveLength(1);

    await reprise.advance('15s');
    const entry = await dlq.get(id);
    expect(entry).toMatchObject({ attempts: 1, retriesUsed: 0, history: [{ trigger: 'first' }] });
    expect(Number(entry?.nextRetryAt) - Number(entry?.lastFailedAt)).toBe(300_000);
    expect(Number(entry?.lastFailedAt)).toBeLessThan(clock.now());
  });

  it.each([
    ['raised', { rateLimit }],
    ['removed', {}],
  ])('does not wait out the old turn once it is %s', async (_, options) => {
    const { reprise, queue, upstream, another } = await openQueue(store, { rateLimit: { max: 1, per: '1d' } });
    await queue.addMany(range(3));
    await reprise.drain();
    const next = await another();
    upstream.serve(next, options);
    await next.reprise.advance('1s');
    expect(upstream.calls).toHaveLength(3);
  });
});
