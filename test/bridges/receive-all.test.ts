import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { receiveAll } from '../../src/engine/bridges/receive-all.ts';
import type { BridgeConnection } from '../../src/index.ts';

/** A source with three batches, each of which is stored when the test says so. */
function start(batchesAtOnce?: number, onAcknowledge = () => {}) {
  const acknowledged: number[] = [];
  const stores: (() => void)[] = [];
  const stopping = new AbortController();
  let received = 0;
  const receive = () => {
    const number = received++;
    const acknowledge = () => [onAcknowledge(), acknowledged.push(number)];
    return number < 3 ? Promise.resolve({ letters: [], acknowledge }) : new Promise(() => {});
  };
  const store = () => new Promise<void>((resolve) => stores.push(resolve));
  const ended = receiveAll({ batchesAtOnce, receive } as BridgeConnection, store, stopping.signal).catch(String);
  const finish = async (number: number) => {
    await nextTurn();
    stores[number]();
    await nextTurn();
  };
  return { acknowledged, stores, stopping, ended, finish };
}

it('receives nothing more until a batch is acknowledged, by default', async () => {
  const { acknowledged, stores, finish } = start();
  await finish(0);
  expect([acknowledged, stores.length]).toEqual([[0], 2]);
});

it('acknowledges no batch before an earlier one is stored', async () => {
  const { acknowledged, stores, finish } = start(2);
  await finish(1);
  expect([acknowledged, stores.length]).toEqual([[], 2]);
  await finish(0);
  expect([acknowledged, stores.length]).toEqual([[0, 1], 3]);
});

it('stops only after the batches in hand are acknowledged', async () => {
  const { acknowledged, stopping, ended, finish } = start(2);
  await finish(0);
  stopping.abort('stopped');
  await finish(1);
  expect(await Promise.race([ended, nextTurn('running')])).toBe('running');
  await finish(2);
  expect([await ended, acknowledged]).toEqual(['stopped', [0, 1, 2]]);
});

it('ends when an acknowledgement fails while it waits for more', async () => {
  const { ended, finish } = start(5, () => {
    throw 'lost';
  });
  for (const number of [0, 1, 2]) await finish(number);
  expect(await ended).toBe('lost');
});
