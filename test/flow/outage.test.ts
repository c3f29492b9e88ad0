import { expect, it } from 'vitest';
import { PermanentError } from '../../src/index.ts';
import { HOUR, range, START } from '../conformance/instance.ts';
import { addEntries } from '../conformance/situations.ts';
import { describeEachStore } from '../support/stores.ts';
import { errorWith, openQueue, openTripped } from './flaky-queue.ts';

describeEachStore('An outage behind a breaker', (store) => {
  // The second has fewer probes than the default would make, but still several for each job.
  it.each([
    [15, '2h', true],
    [12, '24h', { maxCooldown: '20m' }],
  ] as const)(
    'makes no dead letter of %i jobs in %s, and uses none of their retries',
    async (count, length, breaker) => {
      const { reprise, queue, upstream, dlq } = await openQueue(store, { breaker });
      upstream.down = true;
      await queue.addMany(range(count));
      await reprise.advance(length);
      const { events } = await dlq.search({ status: 'all' });
      expect(events.map(({ status, retriesUsed }) => [status, retriesUsed])).toEqual(
        Array(count).fill(['retrying', 0]),
      );
      expect(upstream.calls.length).toBeGreaterThan(5 * count);
      expect(events.reduce((sum, { attempts }) => sum + attempts, 0)).toBe(upstream.calls.length);

      upstream.down = false;
      await reprise.advance('30m');
      expect(await dlq.stats()).toMatchObject({ resolved: count });
    },
  );

  it('keeps a job that has no retries, and gives it its one attempt afterwards', async () => {
    const { reprise, queue, dlq, upstream } = await openTripped(store, { retry: { maxRetries: 0 } });
    const { id } = await queue.add('poison');
    await reprise.advance('5m');
    expect(await dlq.get(id)).toMatchObject({ status: 'retrying', retriesUsed: 0 });

    upstream.down = false;
    await queue.add('fine');
    await reprise.advance('5m');
    expect(await dlq.get(id)).toMatchObject({ reason: 'exhausted', retriesUsed: 0, maxRetries: 0 });
  });

  it('counts probes once holdFor has passed, so that jobs which always fail still end', async () => {
    const options = { breaker: { holdFor: '20m' }, retry: { delays: ['1m'] } } as const;
    const { reprise, dlq, breaker } = await openTripped(store, options);
    await reprise.advance('19m');
    expect(await dlq.stats()).toMatchObject({ retrying: 10 });
    expect(await breaker()).toMatchObject({ state: 'open', holdForMs: 20 * 60_000 });
    await reprise.advance('12m');
    expect(await dlq.stats()).toMatchObject({ pending: 10 });
  });

  it('still ends a retry at its ttl', async () => {
    const { reprise, dlq } = await openTripped(store, { retry: { every: '1m', ttl: '10m' } });
    await reprise.advance('12m');
    expect((await dlq.search({ reason: 'expired' })).total).toBe(10);
  });

  it.each([
    ['a permanent failure', new PermanentError('No such account'), { reason: 'permanent' }],
    ['the refusal of a healthy receiver', errorWith(404), { status: 'retrying', retriesUsed: 1 }],
  ])('counts %s of a probe', async (_, error, expected) => {
    const { another, clock, dlq } = await openTripped(store);
    const { reprise } = await another();
    const failed: string[] = [];
    reprise.queue('work', { breaker: true }).work(({ id }) => {
      if (failed.push(id) === 1) throw error;
    });
    clock.skip('1h');
    await reprise.drain();
    expect(await dlq.get(failed[0])).toMatchObject(expected);
  });

  it('keeps the entries of a bulk replay waiting, although they are its probes', async () => {
    const opened = await openTripped(store, { retry: { every: '1d' } });
    const { reprise, upstream, dlq } = opened;
    await addEntries(opened, 'work', 3);
    await dlq.replayMatching({ confirmCount: 3 });
    await reprise.advance('10m');
    expect(upstream.calls.length).toBeGreaterThan(6);

    upstream.down = false;
    await reprise.advance('2m');
    expect((await dlq.replays()).items).toMatchObject([{ status: 'finished', resolved: 3, failed: 0 }]);
  });

  it('shows the next probe when a job will be due, and closes once no job is left', async () => {
    const { reprise, dlq, breaker } = await openTripped(store);
    const events: unknown[] = [];
    reprise.on('breaker', (event) => events.push(event));
    await reprise.advance('1m');
    expect(await breaker()).toMatchObject({ state: 'open', nextProbeAt: new Date(START + HOUR) });

    await dlq.discardMatching({ filter: { status: 'retrying' }, confirmCount: 10 });
    expect(await breaker()).toMatchObject({ state: 'open', nextProbeAt: null });
    await reprise.advance('10s');
    expect(await breaker()).toMatchObject({ state: 'closed' });
    expect(events).toEqual([{ queue: 'work', state: 'closed' }]);
  });
});
