import { expect, it } from 'vitest';
import { type BatchHandler, PermanentError, RetryAfter, Snooze } from '../../src/index.ts';
import { idsOf, MINUTE, openInstance, range, refusal, START } from '../conformance/instance.ts';
import { describeEachStore } from '../support/stores.ts';
import { waitFor } from '../support/wait-for.ts';
import { newClock, openQueue, summaries } from './vendors/vendor-queue.ts';

async function openBatches(handler: BatchHandler, options = {}) {
  const opened = await openQueue({ retry: { every: '1m' } }, { clock: newClock() });
  opened.queue.workBatch(handler, options);
  return opened;
}

describeEachStore('workBatch', (store) => {
  it('gives each job of a call its own outcome', async () => {
    const { reprise } = await openInstance(store);
    const queue = reprise.queue('events', { retry: { every: '1m' } });
    const sizes: number[] = [];
    const outcomes = ['kept', new Error('Later'), new PermanentError('Never'), new RetryAfter('5m'), new Snooze('1h')];
    queue.workBatch((jobs) => sizes.push(jobs.length) && jobs.map(({ payload }) => outcomes[Number(payload)]));
    const ids = idsOf(await queue.addMany(range(5)));
    await reprise.drain();
    expect(await Promise.all(ids.map(async (id) => (await reprise.dlq.get(id)) ?? reprise.job(id)))).toMatchObject([
      { status: 'succeeded', result: 'kept' },
      { status: 'retrying', error: 'Later', nextRetryAt: new Date(START + MINUTE) },
      { status: 'pending', reason: 'permanent' },
      { status: 'retrying', nextRetryAt: new Date(START + 5 * MINUTE) },
      { status: 'queued', attempts: 0 },
    ]);
    expect(sizes).toEqual([5]);
  });
});

it('fills its batches from a backlog, and does not wait to fill one', async () => {
  const sizes: number[] = [];
  const { send } = await openBatches((jobs) => void sizes.push(jobs.length), { size: 10 });
  await send(...range(45));
  expect(sizes).toEqual([10, 10, 10, 10, 5]);
});

it.each<[string, BatchHandler, string[]]>([
  ['nothing', () => {}, ['succeeded', 'succeeded']],
  ['a throw', () => Promise.reject(new Error('Down')), ['Down', 'Down']],
  ['one error', () => new Error('Down'), ['Down', 'Down']],
  ['settled promises', () => Promise.allSettled([Promise.reject(new Error('Bad')), 1]), ['Bad', 'succeeded']],
  ['promises', () => [Promise.resolve(1), Promise.reject(new Error('Bad'))], ['succeeded', 'Bad']],
  ['too short a list', () => [Promise.reject(new Error('Bad'))], ['gave 1 for 2', 'gave 1 for 2']],
])('reads %s as an answer', async (_, handler, expected) => {
  const { send } = await openBatches(handler);
  const jobs = await (await send(1, 2))();
  expect(jobs.map(({ error, status }) => error ?? status)).toEqual(
    expected.map((words) => expect.stringContaining(words)),
  );
});

it("gives a snoozed job its own state back, and the database's time", async () => {
  const { reprise, send } = await openBatches((jobs, { now }) =>
    jobs.map(({ state, payload }) => (state ? [state, now()] : new Snooze('1m', { state: payload }))),
  );
  const jobs = await send('a', 'b');
  await reprise.advance('1m');
  expect(await jobs()).toMatchObject(['a', 'b'].map((state) => ({ attempts: 1, result: [state, START + MINUTE] })));
});

it.each([0, 1])('aborts the signal when job %i has succeeded and the other is discarded', async (quick) => {
  let aborted = false;
  const { reprise, send } = await openBatches((jobs, { signal }) => {
    async function slow() {
      await waitFor(async () => expect(await reprise.job(jobs[quick].id)).toMatchObject({ status: 'succeeded' }));
      await reprise.dlq.discard(jobs[1 - quick].id);
      await waitFor(() => expect(jobs[1 - quick].signal.aborted).toBe(true));
      aborted = signal.aborted;
    }
    expect(signal.aborted).toBe(false);
    return jobs.map((_, index) => (index === quick ? 'done' : slow()));
  });
  await send(0, 1);
  expect(aborted).toBe(true);
});

it('does not abort the signal while any job still wants the call', async () => {
  const seen: boolean[] = [];
  const { reprise, send } = await openBatches(
    async (jobs, { signal }) => {
      for (const job of jobs) {
        await reprise.dlq.discard(job.id);
        await waitFor(() => expect(job.signal.aborted).toBe(true));
        seen.push(signal.aborted);
      }
    },
    { size: 3 },
  );
  await send(1, 2, 3);
  expect(seen).toEqual([false, false, true]);
});

it('makes no more calls at once than its concurrency, although most jobs of each end early', async () => {
  const calls = { open: 0, most: 0 };
  const { reprise, send } = await openBatches(
    (jobs) => {
      calls.most = Math.max(calls.most, ++calls.open);
      const early = jobs.slice(1);
      const recorded = async () => {
        for (const { id } of early) expect(await reprise.job(id)).toMatchObject({ status: 'succeeded' });
      };
      return [waitFor(recorded).then(() => void calls.open--), ...early.map(() => 'done')];
    },
    { size: 5, concurrency: 2 },
  );
  expect(new Set(summaries(await (await send(...range(30)))()))).toEqual(new Set(['succeeded 1']));
  expect(calls.most).toBe(2);
});

it.each([0, 2001, 1.5])('refuses a size of %d', async (size) => {
  await expect(openBatches(() => {}, { size })).rejects.toMatchObject(refusal('invalid_input'));
});
