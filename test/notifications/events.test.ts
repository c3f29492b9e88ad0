import { expect, it } from 'vitest';
import { type ChannelOptions, PermanentError } from '../../src/index.ts';
import { Conflict, type Driver } from '../../src/store/driver.ts';
import type { StatementName } from '../../src/store/statement.ts';
import { openInstance, range } from '../conformance/instance.ts';
import { startReceiver } from '../support/receiver.ts';
import { describeEachAddressableStore, describeEachStore, type TestStore } from '../support/stores.ts';

/** An instance whose queue `orders` fails as each payload says, with a channel that posts to a receiver. */
async function watchOrders(
  store: TestStore,
  channel: Omit<ChannelOptions, 'webhook'> = {},
  wrap?: (d: Driver) => Driver,
) {
  const instance = await openInstance(store, { publicUrl: 'https://ops.example', wrap });
  const { reprise } = instance;
  const receiver = await startReceiver();
  reprise.channel('ops', { webhook: { url: receiver.url }, ...channel });
  const orders = reprise.queue<string>('orders', { breaker: true });
  const service = { fixed: false };
  orders.work(({ payload }) => {
    if (service.fixed) return;
    throw payload === 'down' ? Object.assign(new Error('Nobody home'), { code: 503 }) : new PermanentError(payload);
  });
  const messages = () => receiver.requests.map(({ body }) => JSON.parse(String(body)));
  return { ...instance, orders, service, receiver, messages, titles: () => messages().map(({ data }) => data.title) };
}

describeEachStore('Dead letters', (store) => {
  it('are told at the first of a cause, and again only after it has been cleared', async () => {
    const { reprise, orders, dlq, titles, messages } = await watchOrders(store);
    for (const _ of range(2)) {
      await orders.addMany(['No such product', 'No such product']);
      await reprise.advance('1m');
    }
    expect(titles()).toEqual(['2 dead letters in orders']);
    const causeId = (await dlq.causes()).items[0]?.id;
    expect(messages()[0]).toMatchObject({
      type: 'dead_letters',
      data: {
        items: [{ count: 2, cause_id: causeId, url: `https://ops.example/#/?queue=orders&cause_id=${causeId}` }],
      },
    });

    await dlq.discardMatching({ confirmCount: 4 });
    await orders.addFailed('x', { message: 'No such product', permanent: true });
    await reprise.advance('1m');
    expect(titles()).toEqual(['2 dead letters in orders', '1 dead letter in orders']);
    expect(await reprise.notifications.list()).toMatchObject({ total: 2, items: [{ status: 'succeeded' }, {}] });
  });
});

describeEachAddressableStore('Notifications', (store) => {
  it('make one message with counts of a flood of 50,000 from two processes', async () => {
    const { reprise, orders, messages, another } = await watchOrders(store);
    const other = (await another()).reprise;
    other.queue<string>('orders').work(({ payload }) => Promise.reject(new PermanentError(payload)));
    await orders.addMany(range(50_000).map((n) => (n % 10 === 0 ? 'No address' : `Product ${n} is unknown`)));
    await Promise.all([reprise.drain(), other.drain()]);
    await reprise.advance('1h');
    expect(messages()).toMatchObject([
      { data: { title: '50,000 dead letters in orders, from 2 causes', items: [{ count: 45_000 }, { count: 5000 }] } },
    ]);
  });

  it('are added by a process that declares no channel', async () => {
    const { reprise, orders, titles, another } = await watchOrders(store);
    await orders.add('No such product', { delay: '1h' });
    await (await another()).reprise.queue('other').addFailed(1, { message: 'No', permanent: true });
    await reprise.advance('1m');
    expect(titles()).toEqual(['1 dead letter in other']);
  });

  it.each([
    ['10s', [1, 1, 1, 1, 1, 1, 14]],
    ['0s', Array(20).fill(1)],
  ])(
    'leave out none of the new causes that keep coming, and slow down unless gather is 0s: %s',
    async (gather, sizes) => {
      const { reprise, orders, messages } = await watchOrders(store, { gather });
      for (const letter of 'abcdefghijklmnopqrst') {
        await orders.add(`The field ${letter.repeat(3)}x is missing`);
        await reprise.advance('20s');
      }
      await reprise.advance('10m');
      expect(messages().map(({ data }) => data.items.length + data.more)).toEqual(sizes);
    },
  );

  it('are written with what they report, or not at all', async () => {
    let refusals = 1;
    const failOnce = (driver: Driver): Driver => ({
      ...driver,
      run(mode, statements) {
        const has = (wanted: StatementName) => statements.some(({ name }) => name === wanted);
        if (has('insertNotifications')) expect(has('insertEntries')).toBe(true);
        return has('insertNotifications') && refusals-- > 0
          ? Promise.reject(new Conflict())
          : driver.run(mode, statements);
      },
    });
    const { reprise, orders, titles } = await watchOrders(store, {}, failOnce);
    await orders.add('No such product');
    await reprise.advance('1m');
    expect([refusals, titles()]).toEqual([-1, ['1 dead letter in orders']]);
  });

  it('tell when a breaker opens, with why, and when it closes', async () => {
    const { reprise, orders, service, messages } = await watchOrders(store);
    await orders.addMany(Array(12).fill('down'));
    await reprise.advance('30s');
    service.fixed = true;
    await reprise.advance('5m');
    expect(messages()).toMatchObject([
      { type: 'breaker_opened', data: { text: expect.stringContaining('Error: Nobody home') } },
      { type: 'breaker_closed', data: { items: [{ url: 'https://ops.example/#/queues/orders' }] } },
    ]);
  });

  it('tell once of an overdue queue, with why, and again after it has caught up', async () => {
    const { reprise, orders, service, messages, another } = await watchOrders(store);
    const other = (await another()).reprise;
    service.fixed = true;
    await reprise.queue('never', { overdueAfter: 0 }).add(1);
    const wait = async (minutes: number) => {
      for (const _ of range(minutes / 5)) await Promise.all([reprise.advance('5m'), other.drain()]);
    };
    await orders.pause();
    await orders.addMany(['a', 'b']);
    await wait(10);
    expect(messages()).toEqual([]);
    await wait(30);
    await orders.resume();
    await wait(10);
    await reprise.queue('unserved', { overdueAfter: '1m' }).add(1);
    await orders.pause();
    await orders.add('c');
    await wait(20);
    expect(messages().map(({ data }) => data.items[0].lines.join(' '))).toEqual([
      '2 jobs due, the oldest for 15 minutes. The queue is paused.',
      '1 job due, the oldest for 5 minutes. No worker serves the queue.',
      '1 job due, the oldest for 15 minutes. The queue is paused.',
    ]);
  });

  it("tell of a replay's halt and its end, but not of dead letters that fail as before", async () => {
    const { reprise, orders, dlq, service, messages } = await watchOrders(store);
    await orders.addMany(Array(30).fill('No such product'));
    await reprise.advance('1m');
    await dlq.replayMatching({ confirmCount: 30, canary: 5 });
    await reprise.advance('1m');
    service.fixed = true;
    await dlq.replayMatching({ confirmCount: 30 });
    await reprise.advance('1m');
    expect(
      messages()
        .slice(1)
        .map(({ type, data }) => [type, data.text]),
    ).toEqual([
      ['replay_finished', expect.stringMatching(/0 resolved, \d failed again, and 2\d not sent/)],
      ['replay_halted', expect.stringContaining('Error: No such product')],
      ['replay_finished', expect.stringContaining('30 resolved, 0 failed again')],
    ]);
  });

  it('go only to the channels that take their event and their queue', async () => {
    const { reprise, orders, receiver } = await watchOrders(store, { events: ['overdue'] });
    for (const queue of ['orders', 'other'])
      reprise.channel(queue, { webhook: { url: `${receiver.url}/${queue}` }, queues: [queue] });
    await orders.add('No such product');
    await reprise.advance('1m');
    expect(receiver.requests.map(({ path }) => path)).toEqual(['/orders']);
  });

  it('are retried on a failing channel, and cause no more of their own, on any channel', async () => {
    const { reprise, orders, dlq, receiver, titles } = await watchOrders(store);
    const broken = await startReceiver((response) => response.writeHead(500).end());
    reprise.channel('broken', { slack: { url: broken.url } });
    await orders.add('No such product');
    await reprise.advance('1d');
    expect([broken.requests.length, titles()]).toEqual([13, ['1 dead letter in orders']]);
    expect(await reprise.notifications.list({ channel: 'broken' })).toMatchObject({
      total: 1,
      items: [{ status: 'pending', error: 'The receiver answered HTTP 500' }],
    });

    broken.answer = (response) => response.end('ok');
    await dlq.replayMatching({ filter: { queue: 'reprise:notify:broken' }, confirmCount: 1 });
    await reprise.advance('8d');
    expect([broken.requests.length, receiver.requests.length]).toEqual([14, 1]);
    expect(await reprise.notifications.list()).toMatchObject({ total: 1, items: [{ status: 'resolved' }] });
  });
});
