import { expect, it } from 'vitest';
import { PermanentError } from '../../../src/index.ts';
import { startReceiver } from '../../support/receiver.ts';
import { describeEachStore } from '../../support/stores.ts';
import { idsOf, openInstance, range, refusal } from '../instance.ts';

const failure = (message: string) => ({ message, permanent: true });

describeEachStore('Narrowing a list', (store) => {
  it('finds a whole page of jobs or entries by their ids', async () => {
    const { reprise, dlq } = await openInstance(store);
    const queue = reprise.queue('orders');
    const [kept, other] = [await queue.addFailed(1, failure('No')), await queue.addFailed(2, failure('No'))];
    const queued = await queue.add(3);
    const ids = [kept.id, queued.id, 'nonsense', ...range(197).map((index) => `job_${9_000_000 + index}`)];
    expect(await dlq.search({ ids, status: 'all' })).toMatchObject({ events: [{ id: kept.id }], total: 1 });
    expect((await dlq.search({ ids, q: other.id })).total).toBe(0);
    expect((await dlq.search({ ids: [] })).total).toBe(0);
    expect(idsOf((await dlq.jobs({ ids: ids.join() })).items)).toEqual([queued.id, kept.id]);
    await expect(dlq.jobs({ ids: [...ids, other.id] })).rejects.toMatchObject(refusal('invalid_input'));
  });

  it('counts of each cause just the entries that a search finds', async () => {
    const { reprise, dlq, clock } = await openInstance(store);
    const queue = reprise.queue('orders');
    for (const message of ['Early', 'Both', 'Both']) await queue.addFailed({ event: 'Paid' }, failure(message));
    clock.skip('1h');
    const from = new Date(clock.now());
    await queue.addFailed({ user_id: 'u1' }, failure('Both'));
    const counts = async (filter: object) =>
      Object.fromEntries((await dlq.causes(filter)).items.map(({ pattern, count }) => [pattern, count]));
    expect(await counts({})).toEqual({ Both: 3, Early: 1 });
    expect(await counts({ from })).toEqual({ Both: 1 });
    expect(await counts({ q: 'u1' })).toEqual({ Both: 1 });
    expect(await counts({ to: from, eventName: 'Paid' })).toEqual({ Both: 2, Early: 1 });
    expect(await counts({ errorCode: 'timeout' })).toEqual({});
  });

  it('refuses a period that ends before it starts', async () => {
    const { dlq } = await openInstance(store);
    const filter = { from: '2027-01-02T00:00:00Z', to: '2027-01-01T00:00:00Z' };
    const calls = [
      () => dlq.search(filter),
      () => dlq.causes(filter),
      () => dlq.audit(filter),
      () => dlq.discardMatching({ filter, dryRun: true }),
    ];
    for (const call of calls) await expect(call()).rejects.toThrow('The period ends before it starts');
    expect((await dlq.search({ ...filter, to: filter.from })).total).toBe(0);
  });

  it("finds all of a replay's entries after other replays have taken them", async () => {
    const { reprise, dlq } = await openInstance(store);
    const queue = reprise.queue('orders');
    queue.work(() => Promise.reject(new PermanentError('No')));
    const [single, twice] = idsOf(await queue.addMany(range(3)));
    await reprise.drain();
    const first = (await dlq.replayMatching({ confirmCount: 3 })).replayId as string;
    await reprise.advance('1m');
    await queue.addFailed('in no replay', failure('No'));
    const second = (await dlq.replayMatching({ filter: { q: twice }, confirmCount: 1 })).replayId as string;
    await dlq.replay(single);
    const total = async (filter: object) => (await dlq.search({ status: 'all', ...filter })).total;
    expect(await total({ replayId: first })).toBe(1);
    expect(await total({ everInReplay: first })).toBe(3);
    expect(await total({ everInReplay: second })).toBe(1);
    expect(await total({ everInReplay: "replay_1' or ''='" })).toBe(0);
  });

  it('of channels tells which is paused, and which failed its latest attempt', async () => {
    const { reprise, dlq, clock } = await openInstance(store);
    let status = 410;
    const receiver = await startReceiver((response) => response.writeHead(status).end());
    for (const name of ['chat', 'quiet']) reprise.channel(name, { slack: { url: receiver.url }, events: [] });
    const states = async () =>
      (await reprise.notifications.channels()).items.map(({ paused, error }) => [paused, error]);
    const { id } = await reprise.notifications.test('chat');
    await reprise.drain();
    await dlq.pauseQueue('reprise:notify:quiet');
    expect(await states()).toEqual([
      [false, expect.stringContaining('410')],
      [true, null],
    ]);

    status = 200;
    clock.skip('1s');
    await dlq.replay(id);
    await reprise.drain();
    expect((await states())[0]).toEqual([false, null]);
  });
});
