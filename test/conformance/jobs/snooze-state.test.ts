import { expect, it } from 'vitest';
import { type QueueOptions, Snooze } from '../../../src/index.ts';
import { describeEachStore, type TestStore } from '../../support/stores.ts';
import { openInstance } from '../instance.ts';

const CHARGED = { charged: true, card_id: 7 };

/** A job charges a card and snoozes. After that it always fails. */
async function openShop(store: TestStore, options: QueueOptions) {
  const instance = await openInstance(store);
  const states: unknown[] = [];
  const queue = instance.reprise.queue('orders', options);
  queue.work(({ state }) => {
    states.push(state);
    throw state === undefined ? new Snooze('1s', { state: CHARGED }) : new Error('The mail was not sent');
  });
  return { ...instance, queue, states };
}

describeEachStore('The state of a Snooze', (store) => {
  it('outlasts failed attempts, a single replay, an edit and a bulk replay', async () => {
    const { reprise, queue, dlq, states } = await openShop(store, { retry: { delays: ['1m', '1m'] } });
    const { id } = await queue.add('order');
    await reprise.advance('1h');
    await dlq.replay(id);
    await reprise.drain();
    await dlq.replay(id, { payload: 'corrected' });
    await reprise.drain();
    await dlq.replayMatching({ confirmCount: 1 });
    await reprise.advance('1s');
    expect(states).toEqual([undefined, ...Array(6).fill(CHARGED)]);
  });

  it('outlasts a discard of a job that has never failed', async () => {
    const { reprise, queue, dlq, states } = await openShop(store, {});
    const { id } = await queue.add('order');
    await reprise.drain();
    await dlq.discard(id);
    await dlq.replay(id);
    await reprise.drain();
    expect(states).toEqual([undefined, CHARGED]);
  });

  it('is replaced by a later Snooze with a state, and by no other', async () => {
    const { reprise } = await openInstance(store);
    const states: unknown[] = [];
    const endings = [
      new Snooze(1, { state: 1 }),
      new Error(),
      new Snooze(1),
      new Snooze(1, { state: null }),
      new Error(),
    ];
    reprise.queue('work').work(({ state }) => {
      if (states.push(state) <= endings.length) throw endings[states.length - 1];
    });
    await reprise.queue('work').add('job');
    await reprise.advance('1h');
    expect(states).toEqual([undefined, 1, 1, 1, null, null]);
  });

  it('does not keep a later retry from expiring', async () => {
    const { reprise, queue, dlq } = await openShop(store, { retry: { every: '1h', maxRetries: 100, ttl: '90m' } });
    const { id } = await queue.add('order');
    await reprise.advance('3h');
    expect(await dlq.get(id)).toMatchObject({ reason: 'expired', attempts: 2 });
  });

  it('goes with its entry through an export and an import', async () => {
    const source = await openShop(store, { retry: { maxRetries: 0 } });
    await source.queue.add('order');
    await source.reprise.advance('1m');
    const exported = [];
    for await (const entry of await source.dlq.export()) exported.push(entry);

    const { reprise, dlq, states } = await openShop(store, {});
    await expect(dlq.import([{ ...exported[0], snoozeState: '{' }])).rejects.toThrow(/Snooze state of the entry/);
    await dlq.import(exported);
    await dlq.replayMatching({ confirmCount: 1 });
    await reprise.advance('1s');
    expect(states).toEqual([CHARGED]);
  });
});
