import { once } from 'node:events';
import { type AddressInfo, connect } from 'node:net';
import { pipeline } from 'node:stream';
import { createServer } from 'node:tls';
import { describe, expect, it, onTestFinished } from 'vitest';
import type { QueueOptions, RabbitMqOptions, Reprise } from '../../src/index.ts';
import { createAuthority } from '../support/certificates.ts';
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
import { declareApp, type QueueType, rabbitMqPort } from '../support/rabbitmq.ts';
import { rabbitMqUrl } from '../support/rabbitmq-server.ts';
import { describeEachAddressableStore, sqlite, type TestStore } from '../support/stores.ts';
import { waitFor } from '../support/wait-for.ts';

interface Setup {
  type?: QueueType;
  store?: TestStore<string>;
  rabbitmq?: Partial<RabbitMqOptions>;
  options?: QueueOptions;
  workArguments?: object;
}

async function open({ type, store = sqlite, rabbitmq, options, workArguments }: Setup = {}) {
  const app = await declareApp(type, workArguments);
  const { reprise, database } = await openFresh(store);
  reprise.queue('billing', { rabbitmq: { ...app.rabbitmq, ...rabbitmq }, ...options });
  return { app, reprise, database, dlq: reprise.dlq };
}

async function onlyId(reprise: Reprise) {
  await waitForCounts(reprise, { pending: 1, total: 1 });
  return (await reprise.dlq.search()).events[0].id;
}

describe.skipIf(!rabbitMqPort).each(['classic', 'quorum'] as const)('RabbitMQ with %s queues', (type) => {
  describeEachAddressableStore('A bridge', (store) => {
    it('counts the attempts of a message that keeps dying, where the dead-letter exchange routes by its key', async () => {
      const { app, reprise } = await open({
        type,
        store,
        options: { retry: { delays: [1, 1, 1] } },
        rabbitmq: { settle: '1m' },
      });
      app.publish('{}');
      const history = historyOf('failed', 'failed', 'failed', 'failed');
      expect(await reprise.job(await onlyId(reprise))).toMatchObject({ attempts: 4, history });
      expect(app.rejected).toBe(4);
    });

    it("replays the same headers and properties, without another user's id or the broker's counts", async () => {
      const { app, reprise, dlq } = await open({ type, store });
      const headers = {
        long: 2 ** 53 - 1,
        large: 2 ** 62,
        time: { '!': 'timestamp', value: 1_700_000_000 },
        bytes: Buffer.from([0, 255]),
        price: { '!': 'decimal', value: { places: 2, digits: 1999 } },
        nested: { list: [1, -2.5, 'é\0', null, true, { time: { '!': 'timestamp', value: 5 } }], $bytes: 'text' },
        odd: { '!': 'table', value: { '!': 'timestamp', value: 3 } },
      };
      const properties = {
        contentType: 'application/x-protobuf',
        contentEncoding: 'gzip',
        deliveryMode: 2,
        priority: 3,
        correlationId: 'c',
        replyTo: 'answers',
        messageId: 'm',
        timestamp: 1_700_000_001,
        type: 'paid',
        appId: 'shop',
      };
      app.publish('x', { ...properties, headers, userId: 'app', CC: 'order.copied' });
      const id = await onlyId(reprise);
      app.isBroken = false;
      await dlq.replay(id);
      await waitForJob(reprise, id, { status: 'resolved', history: [{}, { presumed: true }] });
      const [{ fields, properties: got }] = app.handled;
      expect([fields.routingKey, got.userId]).toEqual(['order.paid', undefined]);
      expect(got).toMatchObject(properties);
      expect(got.headers).toEqual({ ...headers, 'x-reprise-replay': expect.any(String) });
    });

    it('does not pass a canary while the consumer is stopped', async () => {
      const { app, reprise, dlq } = await open({ type, store, rabbitmq: { settle: '50ms' } });
      for (const number of numbers(20)) app.publish(`${number}`);
      await waitForCounts(reprise, { pending: 20 });
      await app.stopConsumer();
      const { replayId } = await dlq.replayMatching({ confirmCount: 20, canary: 5 });
      await waitFor(async () => expect(await app.lengthOf(app.work)).toBe(5));
      await new Promise((resolve) => setTimeout(resolve, 500));
      expect(await dlq.getReplay(replayId as string)).toMatchObject({
        sent: 5,
        resolved: 0,
        causes: [{ verdict: 'undecided' }],
      });
      app.isBroken = false;
      await app.startConsumer();
      await waitForCounts(reprise, { resolved: 20 });
      expect(app.handled).toHaveLength(20);
    });

    it('never gives a message back while the database is away, so a delivery limit cannot drop it', async () => {
      const app = await declareApp(type);
      const deadLetters = `${app.deadLetters}.limited`;
      const limit = type === 'quorum' ? { 'x-delivery-limit': 1 } : {};
      await app.channel.assertQueue(deadLetters, { arguments: { 'x-queue-type': type, ...limit } });
      app.channel.sendToQueue(deadLetters, Buffer.from('1'));
      let refused = 0;
      const { reprise } = await openIntercepted(await store.create(), ({ kinds, run }) =>
        kinds.includes('add') && refused++ < 3 ? outage() : run(),
      );
      reprise.queue('billing', { rabbitmq: { ...app.rabbitmq, deadLetters } });
      const entry = await reprise.dlq.get(await onlyId(reprise));
      expect(entry?.headers?.['x-delivery-count'] ?? 0).toBe(0);
    });

    it('makes no second entry for a redelivery, unless the message has no id', async () => {
      const app = await declareApp(type);
      const db = await store.create();
      app.publish('1', { messageId: 'one' });
      app.publish('2');
      await waitFor(async () => expect(await app.lengthOf(app.deadLetters)).toBe(2));
      // The process ends after its write is committed, and before it has acknowledged anything.
      const first = await openIntercepted(db, ({ kinds, run }) => (kinds.includes('add') ? run().then(outage) : run()));
      first.reprise.queue('billing', { rabbitmq: app.rabbitmq });
      await waitFor(() => expect(first.errors).not.toEqual([]));
      await first.reprise.close();
      const reprise = await openReprise(db.database);
      const { total } = await reprise.dlq.stats();
      reprise.queue('billing', { rabbitmq: app.rabbitmq });
      await waitFor(async () => expect((await reprise.dlq.stats()).total).toBeGreaterThan(total));
      await reprise.close();
      const { dlq } = await openReprise(db.database);
      const { events } = await dlq.search();
      const payloads = await Promise.all(events.map(async ({ id }) => (await dlq.get(id))?.payload));
      expect(payloads.filter((payload) => payload === 1)).toEqual([1]);
      expect([payloads.includes(2), await app.lengthOf(app.deadLetters)]).toEqual([true, 0]);
    });
  });
});

describe.skipIf(!rabbitMqPort)('RabbitMQ', () => {
  describeEachAddressableStore('Several processes', (store) => {
    it('share one bridge', async () => {
      const { app, reprise, database } = await open({
        store,
        options: { retry: { delays: [1] } },
        rabbitmq: { settle: '1m' },
      });
      (await openReprise(database)).queue('billing', {
        rabbitmq: { ...app.rabbitmq, settle: '1m' },
        retry: { delays: [1] },
      });
      await waitFor(async () => expect((await app.channel.checkQueue(app.deadLetters)).consumerCount).toBe(2));
      for (const number of numbers(200)) app.publish(`${number}`);
      await waitForCounts(reprise, { pending: 200, total: 200 });
      expect(app.rejected).toBe(400);
    });
  });

  it('says why the broker dead-lettered a message', async () => {
    const { app, reprise, dlq } = await open({ workArguments: { 'x-max-length': 1 } });
    await app.stopConsumer();
    app.publish('1');
    app.publish('2', { expiration: 50 });
    await waitForCounts(reprise, { pending: 2 });
    expect((await dlq.search()).events.map(({ error }) => error).sort()).toEqual([
      `Dropped by the length limit of ${app.work}`,
      `Expired while waiting in ${app.work}`,
    ]);
  });

  it('needs replayTo for a message that does not say where it died, and sends an edit', async () => {
    const { app, reprise, database, dlq } = await open();
    const headers = {
      'MT-Fault-Message': 'No rate',
      'MT-Fault-ExceptionType': 'RateException',
      'MT-Fault-StackTrace': 'at Pay',
    };
    app.channel.sendToQueue(app.deadLetters, Buffer.from('{"a":1}'), { headers });
    const id = await onlyId(reprise);
    await dlq.replay(id);
    const history = [
      { error: 'No rate', errorDetail: 'RateException', stack: 'at Pay' },
      { error: expect.stringContaining('replayTo') },
    ];
    await waitForJob(reprise, id, { status: 'pending', history });
    await reprise.close();

    app.isBroken = false;
    const next = await openReprise(database);
    next.queue('billing', { rabbitmq: { ...app.rabbitmq, replayTo: app.work } });
    await next.dlq.replay(id, { payload: { a: 2 } });
    await waitForJob(next, id, { status: 'resolved' });
    expect(app.handled.map(({ content }) => String(content))).toEqual(['{"a":2}']);
  });

  it('fails a replay to a queue that is gone or full, and works once it is back', async () => {
    const { app, reprise, dlq } = await open({ workArguments: { 'x-max-length': 1, 'x-overflow': 'reject-publish' } });
    app.publish('1');
    const id = await onlyId(reprise);
    const replay = async (fields: object) => {
      await dlq.replay(id);
      await waitFor(async () => expect(await dlq.get(id)).toMatchObject(fields));
    };
    await app.channel.deleteQueue(app.work);
    await replay({ status: 'pending', errorDetail: 'NOT_FOUND' });
    await app.declareWork();
    app.publish('2');
    await app.channel.waitForConfirms();
    await replay({ status: 'pending', error: expect.stringContaining('may be full') });
    app.isBroken = false;
    await app.startConsumer();
    await waitFor(() => expect(app.handled).toHaveLength(1));
    await replay({ status: 'resolved' });
  });

  it('connects over TLS with a client certificate, and only to a broker that it trusts', async () => {
    const authority = createAuthority();
    const { ca } = authority;
    const server = createServer({ ...authority.issue('broker'), ca, requestCert: true }, (socket) =>
      pipeline(socket, connect(rabbitMqPort as number, '127.0.0.1'), socket, () => {}),
    ).listen(0, '127.0.0.1');
    onTestFinished(() => void server.close());
    await once(server, 'listening');
    const url = rabbitMqUrl((server.address() as AddressInfo).port, 'bridge').replace('amqp', 'amqps');
    const { app, reprise, dlq } = await open({ rabbitmq: { url, tls: { ca, ...authority.issue('reprise') } } });
    app.publish('1');
    await waitForCounts(reprise, { pending: 1 });
    reprise.on('error', () => {});
    reprise.queue('wary', { rabbitmq: { ...app.rabbitmq, url } });
    await waitFor(async () =>
      expect((await dlq.queues()).items.map(({ bridge }) => bridge?.error)).toEqual([
        null,
        expect.stringContaining('certificate'),
      ]),
    );
  });

  it('says which permission a replay lacks', async () => {
    const app = await declareApp();
    const { reprise } = await openFresh(sqlite);
    reprise.queue('billing', { rabbitmq: { ...app.rabbitmq, url: app.rabbitmq.url.replace('bridge', 'reader') } });
    app.publish('1');
    const id = await onlyId(reprise);
    await reprise.dlq.replay(id);
    await waitForJob(reprise, id, {
      status: 'pending',
      history: [{}, { error: expect.stringMatching(/ACCESS_REFUSED.*reprise\.replay\./) }],
    });
  });

  it('takes in a message whose headers no other system would accept', async () => {
    const { app, reprise, dlq } = await open();
    const deep = numbers(400).reduce<object>((inner) => ({ inner }), {});
    const headers = { deep, 'x-death': 'no list', 'x-reprise-replay': 7, late: { '!': 'timestamp', value: 2 ** 52 } };
    app.channel.sendToQueue(app.deadLetters, Buffer.alloc(0), { headers, contentType: 'tëxt' });
    expect(await dlq.get(await onlyId(reprise))).toMatchObject({ error: expect.stringContaining('with no reason') });
  });
});
