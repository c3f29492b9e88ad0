import { expect, it } from 'vitest';
import { MOST_CAUSES } from '../../src/core/dlq/cause.ts';
import { ENTRY_STATUSES } from '../../src/core/jobs/status.ts';
import { PermanentError } from '../../src/index.ts';
import { HOUR, type Instance, idsOf, MINUTE, openInstance, range, START } from '../conformance/instance.ts';
import { addEntries, jobsInEverySituation, watchRuns } from '../conformance/situations.ts';
import { describeEachStore } from '../support/stores.ts';

/** A different word for each number, with nothing in it to mask. */
const wordFor = (n: number) => String(n).replace(/\d/g, (digit) => 'ghijklmnop'[Number(digit)]);

async function allCauses({ dlq }: Instance) {
  const pages = await Promise.all([0, 200].map((offset) => dlq.causes({ status: 'all', limit: 200, offset })));
  return pages.flatMap(({ items }) => items);
}

async function expectCountsToMatchEntries(instance: Instance) {
  const { events } = await instance.dlq.search({ status: 'all', limit: 200 });
  const recounted: Record<string, Record<string, number>> = {};
  for (const { causeId, status } of events) {
    if (causeId === null) continue;
    recounted[causeId] ??= Object.fromEntries(ENTRY_STATUSES.map((name) => [name, 0]));
    recounted[causeId][status]++;
  }
  expect(Object.fromEntries((await allCauses(instance)).map(({ id, counts }) => [id, counts]))).toEqual(recounted);
}

describeEachStore('Causes', (store) => {
  it.each([
    ['message', MOST_CAUSES.inGroup + 1],
    ['step', MOST_CAUSES.inQueue + 1],
    ['code', MOST_CAUSES.inQueue + 1],
  ])('are bounded when every %s is unique, and still count every entry', async (part, most) => {
    const instance = await openInstance(store);
    for (const [round, { reprise }] of [instance, await instance.another(), instance].entries()) {
      const errors = range(110).map((n) => ({ message: 'Down', [part]: wordFor(round * 110 + n) }));
      await Promise.all(errors.map((error) => reprise.queue('mail').addFailed(1, error)));
    }
    const causes = await allCauses(instance);
    expect(causes).toHaveLength(most);
    expect(causes.reduce((sum, { count }) => sum + count, 0)).toBe(330);
    expect(causes[0].pattern).toContain('other messages');
    expect((await instance.dlq.search({ status: 'all', causeId: causes[0].id })).total).toBe(causes[0].count);
    await addEntries(instance, 'sms', 1);
    expect((await instance.dlq.causes({ queue: 'sms' })).items).toMatchObject([{ pattern: 'Down' }]);
  });

  it('count what a recount does, through every action', async () => {
    const instance = await openInstance(store);
    const { reprise, dlq } = instance;
    const situations = Object.values(await jobsInEverySituation(instance));
    const ids = [...(await addEntries(instance, 'mail', 8)), ...(await addEntries(instance, 'mail', 4, false))];
    let runs = 0;
    watchRuns(instance, 'mail', () => (++runs % 3 === 0 ? 'ok' : Promise.reject(new Error(wordFor(runs % 3)))));
    const inBulk = (verb: 'replay' | 'discard' | 'restore' | 'remove', status: string) => async () => {
      const filter = { status };
      await dlq[`${verb}Matching`]({ filter, confirmCount: (await dlq.search(filter)).total });
    };
    for (const action of [
      () => dlq.replayMany(ids.slice(0, 3)),
      () => dlq.replay(ids[3], { payload: 'edited' }),
      () => dlq.retryWaiting(),
      () => reprise.advance('1m'),
      inBulk('replay', 'pending'),
      () => reprise.advance('1m'),
      async () => dlq.cancelReplay((await dlq.replays()).items[0].id),
      () => dlq.discardMany(situations),
      inBulk('discard', 'pending,retrying'),
      inBulk('restore', 'discarded'),
      () => dlq.removeMany(ids.slice(2, 6)),
      inBulk('remove', 'resolved'),
    ]) {
      await action();
      await expectCountsToMatchEntries(instance);
    }
  });

  it('have a first and last sighting, a trend, a direction and a sample', async () => {
    const { reprise, dlq, clock } = await openInstance(store);
    const fail = (count: number) =>
      Promise.all(range(count).map((n) => reprise.queue('mail').addFailed(n, { message: `Order ${n} is late` })));
    const cause = async () => (await dlq.causes()).items[0];
    await fail(3);
    clock.skip('2h');
    const [id] = idsOf(await fail(1));
    expect(await cause()).toMatchObject({
      pattern: 'Order <n> is late',
      count: 4,
      firstSeenAt: new Date(START),
      lastSeenAt: new Date(START + 2 * HOUR),
      trend: [...Array(21).fill(0), 3, 0, 1],
      sample: { id, error: 'Order 0 is late' },
    });
    const directions = [];
    for (const count of [6, 5, 1, 0]) {
      clock.skip(10 * MINUTE);
      await fail(count);
      directions.push((await cause()).direction);
    }
    expect(directions).toEqual(['rising', 'steady', 'falling', 'quiet']);
    clock.skip('1d');
    expect((await cause()).trend).toEqual(Array(24).fill(0));
  });

  it('say how often retries and replays have cured them', async () => {
    const { reprise, dlq } = await openInstance(store);
    let fixed = false;
    const queue = reprise.queue<[string, number]>('mail', { retry: { delays: ['1m', '1m'] } });
    queue.work(({ payload: [kind, n], attempt, step }) =>
      step(kind, () => {
        if (fixed || (attempt === 2 && (kind === 'flaky' || (kind === 'rare' && n === 0)))) return;
        throw new (kind === 'refused' ? PermanentError : Error)('Down');
      }),
    );
    const kinds = ['flaky', 'rare', 'transform', 'refused'];
    await queue.addMany(kinds.flatMap((kind) => range(6).map((n): [string, number] => [kind, n])));
    const byStep = async () =>
      Object.fromEntries((await dlq.causes({ status: 'all' })).items.map((cause) => [cause.step, cause]));
    await reprise.drain();
    expect((await byStep()).flaky.hint).toMatch(/^Too few retries/);
    await reprise.advance('1h');
    expect(await byStep()).toMatchObject({
      flaky: { retries: 6, curedByRetry: 6, hint: 'Retries fix this: 6 of 6 succeeded.' },
      rare: { hint: 'Retries rarely fix this (1 of 11 succeeded): look at step `rare`.' },
      transform: { retries: 12, curedByRetry: 0, hint: 'No retry has ever fixed this: look at step `transform`.' },
      refused: { retries: 0, hint: 'Refused for good, so it was not retried: look at step `refused`.' },
    });
    fixed = true;
    await dlq.replayMatching({ filter: { step: 'transform' }, confirmCount: 6 });
    await reprise.advance('1m');
    expect((await byStep()).transform).toMatchObject({ retries: 12, hint: 'Replays have fixed 6 of the 6 sent.' });
    expect((await dlq.causes()).items.map(({ step }) => step)).toEqual(['refused', 'rare']);
  });
});
