import { expect, it } from 'vitest';
import {
  gate,
  historyOf,
  numbers,
  openFresh,
  untilAborted,
  waitForCounts,
  waitForJob,
} from '../support/live-reprise.ts';
import { describeEachAddressableStore } from '../support/stores.ts';

describeEachAddressableStore('Stopping a worker', (store) => {
  it('lets its running job finish, starts no other, and leaves other queues working', async () => {
    const { reprise } = await openFresh(store);
    const { opened, open } = gate();
    const [mail, other] = [reprise.queue('mail'), reprise.queue('other')];
    const worker = mail.work(() => opened, { concurrency: 1 });
    other.work(untilAborted);
    await Promise.all([mail.addMany([1, 2]), other.add(1)]);
    await waitForCounts(reprise, { running: 2 });
    const stopped = worker.stop();
    open();
    await stopped;
    expect(await reprise.dlq.stats()).toMatchObject({ succeeded: 1, queued: 1, running: 1 });
    expect((await reprise.dlq.workers()).items).toMatchObject([{ queues: ['other'] }]);
  });

  it('aborts only its own jobs after the grace, which the next worker then runs with no attempt used', async () => {
    const { reprise } = await openFresh(store);
    const queue = reprise.queue('mail');
    const old = queue.work(untilAborted);
    const first = await queue.add(1);
    await waitForCounts(reprise, { running: 1 });
    const stopped = old.stop({ grace: 200 });
    const { opened, open } = gate();
    const next = queue.work(({ signal }) => opened.then(() => signal.aborted));
    const second = await queue.add(2);
    await Promise.all([stopped, old.stop()]);
    open();
    for (const { id } of [first, second])
      await waitForJob(reprise, id, { result: false, history: historyOf('succeeded') });
    await next.stop();
    expect((await reprise.dlq.workers()).items).toEqual([]);
  });

  it('lets a reloaded module declare the queue again, with its new options and without the old ones', async () => {
    const { reprise } = await openFresh(store);
    const load = (maxRetries: number, concurrency?: number) =>
      reprise.queue('mail', { retry: { maxRetries } }).work(() => maxRetries, { concurrency });
    const worker = load(1, 3);
    expect(() => load(2)).toThrow(/Stop its worker first/);
    expect(() => load(1)).toThrow(/already has a handler/);
    await worker.stop();
    load(2);
    const queue = reprise.queue('mail');
    expect(await queue.result((await queue.add(1)).id)).toBe(2);
    expect(await reprise.dlq.queue('mail')).toMatchObject({ retry: { maxRetries: 2 }, concurrency: 20 });
    for (const _ of numbers(2)) reprise.queue('hooks', { webhook: { url: 'http://127.0.0.1:1' } });
  });

  it('runs every job exactly once through many reloads', async () => {
    const { reprise } = await openFresh(store);
    const queue = reprise.queue<number>('mail');
    const ran: number[] = [];
    const stops: Promise<void>[] = [];
    for (const round of numbers(20)) {
      const worker = queue.work(({ payload }) => void ran.push(payload));
      await queue.addMany(numbers(50).map((n) => round * 50 + n));
      stops.push(worker.stop());
    }
    await Promise.all(stops);
    queue.work(({ payload }) => void ran.push(payload));
    await waitForCounts(reprise, { succeeded: 1000 });
    expect(ran.sort((a, b) => a - b)).toEqual(numbers(1000));
  });
});
