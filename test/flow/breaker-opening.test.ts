import { describe, expect, it, onTestFinished } from 'vitest';
import { PermanentError, type QueueOptions, RetryAfter, Snooze } from '../../src/index.ts';
import { createTestReprise } from '../../src/testing/index.ts';
import { MINUTE, range } from '../conformance/instance.ts';
import { untilAborted } from '../support/live-reprise.ts';
import { closedPort, startReceiver } from '../support/receiver.ts';
import { describeEachStore } from '../support/stores.ts';
import { errorWith, openQueue, openTripped } from './flaky-queue.ts';

async function openInMemory() {
  const reprise = await createTestReprise();
  onTestFinished(() => reprise.close());
  return reprise;
}

/** The breaker's state after each of ten jobs has had one attempt. */
async function stateAfterTenJobs(options: QueueOptions, handler?: typeof untilAborted) {
  const reprise = await openInMemory();
  const queue = reprise.queue('work', options);
  if (handler) queue.work(handler);
  await queue.addMany(range(10));
  await reprise.drain();
  return (await reprise.dlq.queue('work')).breaker?.state ?? 'none';
}

describe('What a breaker counts', () => {
  it.each([
    ...[401, 403, 408, 429, 500, 502, 503].map((status) => [status, 'open'] as const),
    ...[302, 400, 404, 409, 410, 422].map((status) => [status, 'closed'] as const),
  ])('a receiver that answers %i leaves it %s', async (status, state) => {
    const { url } = await startReceiver((response) => response.writeHead(status).end());
    expect(await stateAfterTenJobs({ webhook: { url } })).toBe(state);
  });

  it('a receiver that refuses, hangs up or never answers opens it', async () => {
    const urls = [
      `http://127.0.0.1:${await closedPort()}`,
      (await startReceiver((response) => response.destroy())).url,
      (await startReceiver(() => {})).url,
    ];
    for (const url of urls) expect(await stateAfterTenJobs({ webhook: { url }, timeout: '200ms' })).toBe('open');
  });

  it.each([
    ['a failed fetch', 'open', new TypeError('fetch failed', { cause: errorWith('ENOTFOUND') })],
    ['a fetch that timed out', 'open', new DOMException('Too slow', 'TimeoutError')],
    ['an expired certificate', 'open', errorWith('CERT_HAS_EXPIRED')],
    ['a self-signed certificate', 'open', errorWith('DEPTH_ZERO_SELF_SIGNED_CERT')],
    ["an SDK's 503", 'open', Object.assign(new Error('Unavailable'), { statusCode: 503 })],
    ['a RetryAfter with 429', 'open', new RetryAfter('1m', { code: 429 })],
    ['a bug', 'closed', new TypeError('Cannot read properties of undefined')],
    ['a code of its own', 'closed', errorWith('CONCERT_SOLD_OUT')],
    ['a PermanentError', 'closed', new PermanentError('No such host', { code: 'ENOTFOUND' })],
    ['a Snooze', 'closed', new Snooze('1m')],
  ])('a function that throws %s leaves it %s', async (_, state, error) => {
    expect(await stateAfterTenJobs({ breaker: true }, () => Promise.reject(error))).toBe(state);
  });

  it('a function that times out opens it', async () => {
    expect(await stateAfterTenJobs({ breaker: true, timeout: '10ms' }, untilAborted)).toBe('open');
  });

  it('there is none for a function by default, or for a webhook with breaker: false', async () => {
    const url = `http://127.0.0.1:${await closedPort()}`;
    expect(await stateAfterTenJobs({}, () => Promise.reject(errorWith(503)))).toBe('none');
    expect(await stateAfterTenJobs({ webhook: { url }, breaker: false })).toBe('none');
  });
});

describe('Flow options', () => {
  it.each([
    [{ rateLimit: { max: 0, per: '1s' } }, /rateLimit\.max/],
    [{ rateLimit: { max: 1.5, per: '1s' } }, /rateLimit\.max/],
    [{ rateLimit: { max: 5 } }, /rateLimit\.per/],
    [{ rateLimit: { max: 5, per: 0 } }, /rateLimit\.per/],
    [{ rateLimit: { max: 5, per: 'second' } }, /rateLimit\.per/],
    [{ rateLimit: 5 }, /rateLimit/],
    [{ breaker: { failures: 9 } }, /breaker\.failures.*10/],
    [{ breaker: { cooldown: '1ms' } }, /breaker\.cooldown.*10ms/],
    [{ breaker: { coolDown: '1s' } }, /coolDown.*cooldown/s],
    [{ breaker: 'off' }, /breaker: must be true, false/],
    [{ breaker: null }, /breaker: must be true, false/],
  ])('refuses %j', async (options, message) => {
    const reprise = await openInMemory();
    expect(() => reprise.queue('work', options as QueueOptions)).toThrow(message);
  });
});

describeEachStore('A closed breaker', (store) => {
  it('opens at the tenth different job, counted across instances', async () => {
    const { reprise, queue, upstream, breaker, another } = await openQueue(store, { breaker: true });
    const other = await another();
    const events: unknown[] = [];
    other.reprise.on('breaker', (event) => events.push(event));
    upstream.down = true;
    await queue.addMany(range(9));
    await reprise.advance('7m');
    expect(upstream.calls).toHaveLength(27);
    expect(await breaker()).toMatchObject({ state: 'closed', recentFailures: 9 });

    await upstream.serve(other, { breaker: true }).add('tenth');
    await other.reprise.drain();
    expect(await breaker()).toMatchObject({ state: 'open', openedAt: new Date(reprise.clock.now()) });
    expect(events).toEqual([{ queue: 'work', state: 'open' }]);
  });

  it('lets a lone job run its schedule exactly', async () => {
    const retry = { delays: ['1m', '5m'], maxRetries: 12 } as const;
    const { reprise, queue, upstream, dlq } = await openQueue(store, { breaker: true, retry });
    await queue.add('poison');
    await reprise.advance('2h');
    expect(upstream.times).toEqual([0, ...range(12).map((index) => (1 + 5 * index) * MINUTE)]);
    expect(await dlq.stats()).toMatchObject({ pending: 1 });
  });

  it('starts counting again after a success', async () => {
    const { reprise, queue, breaker } = await openQueue(store, { breaker: true, concurrency: 1 });
    const nine = Array(9).fill('poison');
    await queue.addMany([...nine, 'fine', ...nine, 'fine', ...nine]);
    await reprise.drain();
    expect(await breaker()).toMatchObject({ state: 'closed', recentFailures: 9 });
  });

  it('stops a backlog at once, and the jobs that it had claimed ahead use no attempt', async () => {
    const { reprise, queue, upstream, dlq } = await openQueue(store, { breaker: true, concurrency: 1 });
    await queue.addMany([...range(40), ...Array(60).fill('poison')]);
    await reprise.drain();
    expect(upstream.calls).toHaveLength(50);
    expect(await dlq.stats()).toMatchObject({ succeeded: 40, retrying: 10, queued: 50, held: 50 });
  });

  it('keeps working when its threshold is lowered below the failures it has counted', async () => {
    const { upstream, another } = await openTripped(store, { breaker: { failures: 50 } });
    const next = await another();
    upstream.down = false;
    await upstream.serve(next, { breaker: true }).add('fine');
    await next.reprise.tick({ budget: '10s' });
    expect(upstream.calls).toMatchObject([{ payload: 'fine' }]);
  });
});
