import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { feedReplays } from '../../src/engine/replays/feed-replays.ts';
import type { Queue, Reprise } from '../../src/index.ts';
import { INSIDE } from '../../src/library/reprise.ts';
import { claimFreely } from '../../src/store/queries/flow/gates.ts';
import { newLease } from '../../src/store/queries/jobs/claims.ts';
import { ORDINARY_LANES } from '../../src/store/queries/jobs/lanes.ts';
import { assumeHandlersTake } from '../support/handler-speed.ts';
import {
  numbers,
  openFresh,
  openIntercepted,
  untilAborted,
  waitForCounts,
  waitForJob,
} from '../support/live-reprise.ts';
import { startReceiver } from '../support/receiver.ts';
import { describeEachAddressableStore } from '../support/stores.ts';
import { waitFor } from '../support/wait-for.ts';

/** The polls come to about 12 a second, and a maintenance run or the start of a replay to 20. A busy loop makes hundreds. */
const MOST_QUERIES_A_SECOND = 70;

async function addDeadLetters(queue: Queue, count: number) {
  await Promise.all(numbers(count).map((index) => queue.addFailed(index, { message: 'down', permanent: true })));
}

/** Gives a queue a backlog of 10,000 that runs one job in each period. */
async function startLimited(reprise: Reprise, per: '1s' | '1h') {
  const queue = reprise.queue('limited', { rateLimit: { max: 1, per } });
  await queue.addMany(numbers(10_000));
  queue.work(() => {});
  await waitFor(async () => expect((await reprise.dlq.stats()).succeeded).toBeGreaterThan(0));
}

const WAITS: Record<string, (queue: Queue, reprise: Reprise) => Promise<unknown>> = {
  'there is no work': async () => {},
  'every slot is stuck behind a backlog': async (queue, reprise) => {
    await queue.addMany(numbers(10_000));
    await waitForCounts(reprise, { running: 20 });
  },
  'a backlog is paused': async (queue) => {
    await queue.pause();
    await queue.addMany(numbers(100));
  },
  'jobs are not yet due': (queue) => queue.addMany(numbers(100), { delay: '365d' }),
  'a replay is stuck': async (queue, reprise) => {
    await addDeadLetters(queue, 100);
    await reprise.dlq.replayMatching({ confirmCount: 100, rate: 100_000 });
    await waitForCounts(reprise, { retryingNow: 20 });
  },
  'a backlog waits for a rate limit': async (_, reprise) => {
    await startLimited(reprise, '1s');
  },
  'a backlog and a bulk replay wait for a breaker': async (_, reprise) => {
    const queue = reprise.queue('unwell', { breaker: { cooldown: '1h' } });
    await addDeadLetters(queue, 100);
    await queue.addMany(numbers(100));
    queue.work(() => Promise.reject({ code: 503 }));
    await waitFor(async () => expect((await reprise.dlq.stats()).held).toBeGreaterThan(0));
    await reprise.dlq.replayMatching({ confirmCount: 100 });
  },
};

describeEachAddressableStore('fairness', (store) => {
  it('runs one queue while the handlers of another never return', async () => {
    const { reprise } = await openFresh(store);
    await reprise.queue('stuck').addMany(numbers(10_000));
    reprise.queue('stuck').work(() => new Promise(() => {}));
    reprise.queue('free').work(() => {});
    await waitForCounts(reprise, { running: 20 });

    await waitForJob(reprise, (await reprise.queue('free').add(1)).id, { status: 'succeeded' });
    expect(await reprise.dlq.stats({ queue: 'stuck' })).toMatchObject({ running: 20, queued: 9980 });
  });

  it('runs one queue while another waits for its rate limit and the receiver of a third never answers', async () => {
    const { reprise } = await openFresh(store);
    const { url } = await startReceiver(() => {});
    await reprise.queue('silent', { webhook: { url } }).addMany(numbers(100));
    await startLimited(reprise, '1h');
    await waitForCounts(reprise, { running: 20 }, 'silent');
    reprise.queue('free').work(() => {});

    await waitForJob(reprise, (await reprise.queue('free').add(1)).id, { status: 'succeeded' });
    expect(await reprise.dlq.stats({ queue: 'limited' })).toMatchObject({ succeeded: 1, queued: 9999 });
  });

  it('makes no query but its claims for the turns of a rate limit', async () => {
    let polls = 0;
    const { reprise } = await openIntercepted(await store.create(), ({ kinds, run }) => {
      if (kinds.length === 0) polls++;
      return run();
    });
    const queue = reprise.queue('work', { rateLimit: { max: 50, per: '1s' } });
    await queue.addMany(numbers(100));
    const [before, startedAt] = [polls, performance.now()];
    await new Promise<void>((resolve) => queue.work(({ payload }) => void (payload === 99 && resolve())));
    expect(((polls - before) * 1000) / (performance.now() - startedAt)).toBeLessThan(MOST_QUERIES_A_SECOND);
  });

  it('reruns a job whose lease was lost ahead of a backlog that waits for a rate limit', async () => {
    const { reprise } = await openFresh(store);
    const queue = reprise.queue('work', { rateLimit: { max: 3, per: '1s' } });
    const [lost] = await queue.addMany(numbers(1000));
    const { runtime } = reprise[INSIDE].engine;
    await claimFreely(runtime.store, newLease(runtime.store, 500), { queue: 'work', lanes: ORDINARY_LANES, limit: 1 });
    queue.work(() => {});

    await waitForJob(reprise, lost.id, { status: 'succeeded', attempts: 2 });
  });

  it.each(Object.entries(WAITS))('does not poll busily while %s', async (_, prepare) => {
    let queries = 0;
    const { reprise } = await openIntercepted(await store.create(), ({ run }) => {
      queries++;
      return run();
    });
    reprise.queue('work').work(untilAborted);
    await prepare(reprise.queue('work'), reprise);

    const [before, startedAt] = [queries, performance.now()];
    await sleep(1000);
    await waitFor(() => expect(queries).toBeGreaterThan(before));
    expect(((queries - before) * 1000) / (performance.now() - startedAt)).toBeLessThan(MOST_QUERIES_A_SECOND);
  });

  it('sends a bulk replay behind live work, but gives it a tenth of the jobs', async () => {
    assumeHandlersTake(1000);
    const { reprise } = await openFresh(store);
    const queue = reprise.queue('work');
    await addDeadLetters(queue, 50);
    await reprise.dlq.replayMatching({ confirmCount: 50, rate: 100_000 });
    await queue.addMany(numbers(50), { priority: 'low' });
    const { runtime, parts } = reprise[INSIDE].engine;
    await waitFor(async () => expect((await feedReplays(runtime, ['work'])).moves).toHaveLength(50));
    const attempts: number[] = [];
    queue.work(({ attempt }) => polled.then(() => void attempts.push(attempt)), { concurrency: 1 });
    // A worker learns from a poll that a replay is waiting.
    const polled = parts.dispatcher.poll();

    await waitForCounts(reprise, { succeeded: 50, resolved: 50 });
    const amongLiveWork = attempts.slice(0, attempts.lastIndexOf(1)).filter((attempt) => attempt === 2);
    expect(amongLiveWork.length).toBeGreaterThanOrEqual(5);
    expect(amongLiveWork.length).toBeLessThanOrEqual(6);
  });

  it.each([
    ['no limit', {}],
    ['a rate limit and a breaker', { rateLimit: { max: 500, per: '1s' }, breaker: true }],
  ] as const)('finishes a bulk replay in a queue with %s that never runs out of live work', async (_, options) => {
    const { reprise } = await openFresh(store);
    const queue = reprise.queue('work', options);
    await addDeadLetters(queue, 30);
    await queue.addMany(Array(200).fill('live'), { priority: 'low' });
    queue.work(({ payload }) => payload === 'live' && queue.add('live', { priority: 'low' }), { concurrency: 4 });
    await reprise.dlq.replayMatching({ confirmCount: 30 });

    await waitForCounts(reprise, { resolved: 30 });
  });

  it('sends a bulk replay no faster than its rate, and does not make up for a pause', async () => {
    const { reprise } = await openFresh(store);
    const queue = reprise.queue('work');
    const starts: number[] = [];
    queue.work(() => void starts.push(performance.now()));
    await addDeadLetters(queue, 40);
    await queue.pause();
    await reprise.dlq.replayMatching({ confirmCount: 40, rate: 40 });
    await sleep(600);
    const resumedAt = performance.now();
    await queue.resume();

    await waitForCounts(reprise, { resolved: 40 });
    // Entries go out in slices of 50 ms, the first of them at once.
    for (const [index, at] of starts.entries()) expect(at - resumedAt).toBeGreaterThan(index * 25 - 50);
  });
});
