import { expect, it } from 'vitest';
import type { QueueOptions, Reprise } from '../../src/index.ts';
import { createTestReprise } from '../../src/testing/index.ts';
import {
  historyOf,
  numbers,
  openFresh,
  openIntercepted,
  openReprise,
  outage,
  waitForCounts,
  waitForJob,
} from '../support/live-reprise.ts';
import { MemoryBroker } from '../support/memory-broker.ts';
import { describeEachAddressableStore } from '../support/stores.ts';
import { waitFor } from '../support/wait-for.ts';

async function firstId(reprise: Reprise) {
  return waitFor(async () => (await reprise.dlq.search({ status: 'all' })).events[0].id);
}

/** Waits until the target has been looked at for much longer than its settle time. */
async function outlastSettle(broker: MemoryBroker) {
  const { looks } = broker;
  await waitFor(() => expect(broker.looks).toBeGreaterThan(looks + 10));
}

describeEachAddressableStore('A bridge', (store) => {
  async function open(traits = {}, options: QueueOptions = {}) {
    const { reprise, database } = await openFresh(store);
    const broker = new MemoryBroker();
    reprise.queue('q', { bridge: broker.bridge(traits), ...options });
    return { reprise, database, broker, dlq: reprise.dlq };
  }

  async function replayOne(traits = {}, prepare = (_: MemoryBroker) => {}) {
    const opened = await open(traits);
    prepare(opened.broker);
    opened.broker.add('one');
    const id = await firstId(opened.reprise);
    await opened.dlq.replay(id);
    await waitFor(() => expect(opened.broker.sent).toHaveLength(1));
    return { ...opened, id };
  }

  it('makes a dead letter pending at once, whatever its size or the schema', async () => {
    const schema = {
      '~standard': { version: 1, vendor: 'test', validate: () => ({ issues: [{ message: 'no' }] }) },
    } as const;
    const { reprise, broker, dlq } = await open({}, { maxPayloadBytes: 10, schema });
    const failedAt = new Date(Date.now() - 60_000);
    broker.add('x'.repeat(12 * 2 ** 20), { failedAt, error: { message: 'Too slow', code: 'expired' } });
    await waitForCounts(reprise, { pending: 1, queued: 0 });
    const [entry] = (await dlq.search()).events;
    expect(entry).toMatchObject({
      error: 'Too slow',
      errorDetail: 'expired',
      lastFailedAt: failedAt,
      vendor: 'memory',
    });
    await waitFor(() => expect(broker.letters).toEqual([]));
  });

  it('drops a repeat, also of a removed entry, and keeps both in any doubt', async () => {
    const { reprise, broker, dlq } = await open();
    broker.add('1', { key: 'a' });
    broker.add('1', { key: 'a' });
    await dlq.remove(await firstId(reprise));
    broker.add('1', { key: 'a' });
    broker.add('2', { key: 'b', isFirstDelivery: true });
    broker.add('2', { key: 'b', isFirstDelivery: true });
    broker.add('3');
    broker.add('3');
    await waitFor(() => expect(broker.letters).toEqual([]));
    expect(await dlq.stats()).toMatchObject({ pending: 4, total: 4 });
  });

  it('acknowledges nothing, and keeps its connection, while the database is away', async () => {
    let refused = -1;
    const { reprise } = await openIntercepted(await store.create(), ({ kinds, run }) =>
      kinds.includes('add') && ++refused < 2 ? outage() : run(),
    );
    const broker = new MemoryBroker();
    broker.add('1');
    reprise.queue('q', { bridge: broker.bridge() });
    await waitFor(() => expect(refused).toBe(1));
    expect(broker.letters).toHaveLength(1);
    await waitForCounts(reprise, { pending: 1 });
    expect(broker.cursors).toEqual([null]);
  });

  it('presumes success only while the target is consumed and past its backlog, across a restart', async () => {
    const { reprise, database, broker, dlq, id } = await replayOne({}, ({ target }) => {
      target.consumed = false;
    });
    await outlastSettle(broker);
    expect(await dlq.get(id)).toMatchObject({ status: 'replaying', settling: true, running: false, nextRetryAt: null });
    await reprise.close();

    Object.assign(broker.target, { consumed: true, backlog: 10 });
    const next = await openReprise(database);
    next.queue('q', { bridge: broker.bridge() });
    // The backlog never empties, but in the end more than ten messages have left it.
    for (const backlog of [10, 4, 50]) {
      broker.target.backlog = backlog;
      await outlastSettle(broker);
    }
    expect(await next.dlq.get(id)).toMatchObject({ settling: true });
    broker.target.backlog = 45;
    await waitForJob(next, id, {
      status: 'resolved',
      history: [{}, { outcome: 'succeeded', presumed: true, trigger: 'replay' }],
    });
    expect(broker.sent).toHaveLength(1);
    expect(broker.cursors).toEqual([null, '1']);
  });

  it('reopens an entry whose message comes back late', async () => {
    const { reprise, broker, dlq, id } = await replayOne();
    await waitForJob(reprise, id, { status: 'resolved' });
    broker.giveBack(broker.sent[0]);
    broker.giveBack(broker.sent[0]);
    await waitForJob(reprise, id, { status: 'pending', history: historyOf('failed', 'succeeded', 'failed') });
    expect(await dlq.stats()).toMatchObject({ pending: 1, resolved: 0, total: 1 });
    expect((await dlq.insights()).total.unrecovered).toBe(1);
  });

  it('keeps a message that has only copied the mark of another', async () => {
    const { reprise, broker, id } = await replayOne();
    broker.add('another', { mark: broker.sent[0].mark });
    await waitForCounts(reprise, { pending: 1, resolved: 1 });
    expect(await reprise.job(id)).toMatchObject({ history: historyOf('failed', 'succeeded') });
  });

  it.each(['mark', 'id'])(
    'uses its retries on a message that returns at once by its %s, and then stops',
    async (way) => {
      const { reprise, broker } = await open({ givesIds: way === 'id' }, { retry: { delays: [1, 1] } });
      broker.target.settleMs = 60_000;
      broker.onSend = (message, id) => (way === 'id' ? broker.add('1', { id }) : broker.giveBack(message));
      for (const number of numbers(30)) broker.add(`${number}`);
      await waitForCounts(reprise, { pending: 30, total: 30 });
      expect(broker.sent).toHaveLength(60);
      expect(await reprise.job(await firstId(reprise))).toMatchObject({
        history: historyOf('failed', 'failed', 'failed'),
      });
    },
  );

  it('holds no slot while it settles, and refuses to send the attempt again', async () => {
    const { reprise, broker, dlq } = await open({}, { retry: { delays: [1] }, globalConcurrency: 1 });
    broker.target.consumed = false;
    for (const number of numbers(3)) broker.add(`${number}`);
    await waitFor(async () =>
      expect((await dlq.search({ status: 'all' })).events).toMatchObject(Array(3).fill({ settling: true })),
    );
    const id = await firstId(reprise);
    await expect(dlq.replay(id)).rejects.toMatchObject({ code: 'lease_held' });
    await dlq.discard(id);
    broker.target.consumed = true;
    await waitForCounts(reprise, { resolved: 2, discarded: 1 });
    expect(broker.sent).toHaveLength(3);
  });

  it.each([
    ['succeeded', { status: 'resolved' }],
    [new Error('Gone'), { status: 'pending', history: [{}, { error: 'Gone' }] }],
  ] as const)('waits for the real outcome where the system knows it: %s', async (outcome, expected) => {
    const { reprise, broker, dlq, id } = await replayOne({ knowsOutcomes: true });
    await waitFor(async () => expect(await dlq.get(id)).toMatchObject({ settling: true }));
    broker.outcomes.set('sent-1', outcome);
    expect((await waitForJob(reprise, id, expected)).history[1].presumed).toBeUndefined();
  });
});

it('is refused where no process stays up, and with options that it cannot keep', async () => {
  const reprise = await createTestReprise();
  const bridge = new MemoryBroker().bridge();
  expect(() => reprise.queue('q', { bridge })).toThrow(/must stay connected/);
  expect(() => reprise.queue('q', { bridge, order: true })).toThrow(/order: does not apply to a bridge/);
  expect(() => reprise.queue('q', { bridge: { kind: 'x' } as never })).toThrow(/bridge.connect: must be a function/);
  await reprise.close();
});
