import { afterEach, expect, it, vi } from 'vitest';
import { PermanentError, RetryAfter, type RetryOptions, Snooze } from '../../../src/index.ts';
import { describeEachStore, type TestStore } from '../../support/stores.ts';
import { HOUR, MINUTE, openInstance, START } from '../instance.ts';
import { failing, watchRuns } from '../situations.ts';

/** Runs one job for two days. Gives its entry and the minutes between its runs. */
async function runOut(store: TestStore, retry: RetryOptions | undefined, handler: () => unknown = failing) {
  const instance = await openInstance(store);
  const { id } = await instance.reprise.queue('mail', { retry }).add(1);
  const runs = watchRuns(instance, 'mail', handler);
  await instance.reprise.advance('2d');
  const waits = runs.slice(1).map(({ at }, index) => (at - (runs[index]?.at ?? 0)) / MINUTE);
  return { ...instance, id, runs, waits, entry: await instance.dlq.get(id) };
}

/** A handler that throws each of these in turn, and then succeeds. */
function throwing(...errors: unknown[]) {
  return () => {
    if (errors.length > 0) throw errors.shift();
  };
}

afterEach(() => vi.unstubAllEnvs());

describeEachStore('Retries', (store) => {
  it.each<[RetryOptions | undefined, number[]]>([
    [undefined, [1, 5, 15, 60]],
    [{ delays: ['2m', '3m'] }, [2, 3]],
    [{ delays: ['2m', '3m'], maxRetries: 4 }, [2, 3, 3, 3]],
    [{ every: '30m', maxRetries: 3 }, [30, 30, 30]],
    [{ every: 0, maxRetries: 2 }, [0, 0]],
    [{ exponential: { base: '1m', factor: 3, max: '20m' }, maxRetries: 5 }, [1, 3, 9, 20, 20]],
    [{ maxRetries: 0 }, []],
  ])('follows %j to a dead letter', async (retry, expected) => {
    const { waits, entry, runs } = await runOut(store, retry);
    expect(waits).toEqual(expected);
    expect(entry).toMatchObject({
      status: 'pending',
      reason: 'exhausted',
      errorCode: 'delivery_failed',
      attempts: expected.length + 1,
      retriesUsed: expected.length,
      maxRetries: expected.length,
      nextRetryAt: null,
      firstFailedAt: new Date(START),
      lastFailedAt: new Date(runs.at(-1)?.at ?? 0),
    });
  });

  it.each<[RetryOptions | undefined, number[]]>([
    [undefined, [1, 5]],
    [{ every: '7m' }, [7, 7]],
    [{ maxRetries: 1 }, [1]],
    [{ delays: ['1m', '2m', '3m'] }, [1, 2, 3]],
  ])('combines DLQ_MAX_RETRIES=2 with %j', async (retry, expected) => {
    vi.stubEnv('DLQ_MAX_RETRIES', '2');
    expect((await runOut(store, retry)).waits).toEqual(expected);
  });

  it('expires an entry past its TTL without running it, and keeps its last real error', async () => {
    const { waits, entry, dlq, reprise, id } = await runOut(store, { every: '30m', maxRetries: 48, ttl: '1h' });
    expect(waits).toEqual([30, 30]);
    expect(entry).toMatchObject({ status: 'pending', reason: 'expired', errorCode: 'expired', error: 'Down' });
    await dlq.replay(id);
    await reprise.drain();
    await dlq.replayMatching({ confirmCount: 1 });
    await reprise.advance('1d');
    expect(await dlq.get(id)).toMatchObject({ status: 'pending', attempts: 5, retriesUsed: 2 });
  });

  it('resolves an entry whose retry succeeds', async () => {
    const { entry } = await runOut(store, undefined, throwing(new Error('Down')));
    expect(entry).toMatchObject({ status: 'resolved', attempts: 2, retriesUsed: 1, error: 'Down', nextRetryAt: null });
  });

  it('skips the remaining retries after a permanent error', async () => {
    const { entry } = await runOut(store, undefined, throwing('Down', new PermanentError('Gone', { code: 410 })));
    expect(entry).toMatchObject({
      status: 'pending',
      reason: 'permanent',
      errorCode: 'permanent',
      errorDetail: '410',
      attempts: 2,
    });
  });

  it('lets RetryAfter choose one wait, at the cost of a retry', async () => {
    const handler = throwing(new RetryAfter('42m'), 'Down', new RetryAfter('1m'));
    const { waits, entry } = await runOut(store, { delays: ['1m', '5m'] }, handler);
    expect(waits).toEqual([42, 5]);
    expect(entry).toMatchObject({ status: 'pending', reason: 'exhausted' });
  });

  it('uses no attempt for 50 snoozes, so the first wait applies to the failure after them', async () => {
    const { waits, entry } = await runOut(store, undefined, throwing(...Array(50).fill(new Snooze('2m')), 'Down'));
    expect(waits).toEqual([...Array(50).fill(2), 1]);
    expect(entry).toMatchObject({ status: 'resolved', attempts: 2 });
  });

  it("gives a snooze's state back, in another process too", async () => {
    const { reprise, another } = await openInstance(store);
    const seen: unknown[] = [];
    const { id } = await reprise.queue('mail').add(1);
    reprise.queue('mail').work(({ state }) => {
      seen.push(state);
      throw new Snooze('1h', { state: { request: 'é\0' } });
    });
    await reprise.drain();
    expect(await reprise.job(id)).toMatchObject({ status: 'queued', attempts: 0, dueAt: new Date(START + HOUR) });
    const next = await another();
    next.reprise.queue('mail').work(({ state, attempt }) => void seen.push(state, attempt));
    await next.reprise.advance('1h');
    expect(seen).toEqual([undefined, { request: 'é\0' }, 1]);
  });

  it('applies the policy that is current at each failure', async () => {
    const { reprise, dlq, another } = await openInstance(store);
    const { id } = await reprise.queue('mail', { retry: { delays: ['1m'] } }).addFailed(1, 'Down');
    const next = await another();
    next.reprise.queue('mail', { retry: { every: '1h', maxRetries: 9 } }).work(failing);
    await next.reprise.advance('1m');
    expect(await dlq.get(id)).toMatchObject({ maxRetries: 9, nextRetryAt: new Date(START + MINUTE + HOUR) });
  });

  it("lets a worker's policy win over a producer's", async () => {
    const { reprise, another } = await openInstance(store);
    reprise.queue('mail', { retry: { maxRetries: 0 }, vendor: 'post' }).work(failing);
    await reprise.drain();
    const producer = await another();
    const { id } = await producer.reprise.queue('mail', { retry: { maxRetries: 5 } }).addFailed(1, 'Down');
    expect(await producer.dlq.get(id)).toMatchObject({ status: 'pending', vendor: 'post' });
  });
});
