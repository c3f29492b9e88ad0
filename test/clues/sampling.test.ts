import { expect, it } from 'vitest';
import { PermanentError } from '../../src/index.ts';
import { type Instance, openInstance, range, refusal } from '../conformance/instance.ts';
import { describeEachStore, type TestStore } from '../support/stores.ts';

type Payload = Record<string, unknown>;

async function openQueue(store: TestStore) {
  const instance = await openInstance(store);
  const queue = instance.reprise.queue<Payload>('hooks');
  const receiver = { refuses: (_: Payload): boolean => false };
  queue.work(({ payload }) => {
    if (receiver.refuses(payload)) throw new PermanentError('Refused');
  });
  async function run(payloads: Payload[], refuses = receiver.refuses) {
    receiver.refuses = refuses;
    await queue.addMany(payloads);
    await instance.reprise.drain();
    instance.clock.skip('1m');
  }
  return { ...instance, queue, run };
}

const cluesOf = async ({ dlq }: Instance) => dlq.clues((await dlq.causes()).items[0].id);

describeEachStore('Clues', (store) => {
  it('come from all of a cause, and not only its latest entries', async () => {
    const instance = await openQueue(store);
    const orders = (currency: string) => range(800).map((n) => ({ n, currency: n % 2 ? 'USD' : currency }));
    await instance.run(orders('JPY'), ({ currency }) => currency !== 'USD');
    await instance.run(orders('KRW'));
    const { items, sampled, verdict } = await cluesOf(instance);
    expect([sampled, verdict]).toEqual([{ failures: 500, successes: 500 }, 'found']);
    expect(items.map(({ where }) => where)).toEqual(['currency!=USD']);
    expect(items[0]).toMatchObject({ shareOfFailures: 1, shareOfSuccesses: 0 });
  });

  it('use the successes of the same period, and not those of an older or newer release', async () => {
    const instance = await openQueue(store);
    const orders = (count: number, release: number) => range(count).map((n) => ({ n, release: `r${release}` }));
    for (const _ of range(3)) await instance.run(orders(300, 1));
    for (const _ of range(14)) await instance.run(orders(60, 2), ({ n }) => Math.sin(1e4 * Number(n) ** 2) > 0.5);
    await instance.run(orders(900, 3), () => false);
    expect(await cluesOf(instance)).toMatchObject({ items: [], verdict: 'no_difference' });
  });

  it('say when there are no successes, and use resolved entries of other causes', async () => {
    const instance = await openQueue(store);
    const { dlq, queue, reprise } = instance;
    await instance.run(
      range(30).map(() => ({ total: '5' })),
      ({ total }) => total === '5',
    );
    expect(await cluesOf(instance)).toMatchObject({
      items: [],
      sampled: { failures: 30, successes: 0 },
      verdict: 'too_few_successes',
    });
    await Promise.all(range(20).map((total) => queue.addFailed({ total }, { message: 'Busy' })));
    await reprise.advance('1h');
    expect((await cluesOf(instance)).items).toEqual([
      { where: 'total:string', shareOfFailures: 1, shareOfSuccesses: 0 },
    ]);
    await expect(dlq.clues('cause_0')).rejects.toMatchObject(refusal('not_found'));
  });

  it('read only some of many large payloads', async () => {
    const instance = await openQueue(store);
    const orders = range(60).map((n) => ({ text: 'x'.repeat(200_000), gift: n % 2 === 0 }));
    for (const start of [0, 20, 40]) await instance.run(orders.slice(start, start + 20), ({ gift }) => gift === true);
    expect(await cluesOf(instance)).toMatchObject({
      items: [{ where: 'gift=true' }],
      sampled: { failures: 16, successes: 16 },
    });
  });
});
