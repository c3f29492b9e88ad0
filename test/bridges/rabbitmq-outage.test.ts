import { describe, expect, it, onTestFinished } from 'vitest';
import { cliIn } from '../cli/run-cli.ts';
import { seeText } from '../panel/see-text.ts';
import { browserTest, expectAccessible, openPage } from '../support/browser.ts';
import { startFaultyProxy } from '../support/faulty-proxy.ts';
import { declareApp, rabbitMqPort } from '../support/rabbitmq.ts';
import { RABBITMQ_PASSWORD, rabbitMqUrl } from '../support/rabbitmq-server.ts';
import { closedPort, startReceiver } from '../support/receiver.ts';
import { databaseBytes, folderWithConfig, runServe, startServe } from '../support/server-process.ts';
import { describeEachAddressableStore } from '../support/stores.ts';
import { PASSWORD } from '../support/visitor.ts';
import { waitFor } from '../support/wait-for.ts';

/** A server with a bridged queue `billing`, a webhook queue `orders`, and a channel for the bridge's alerts. */
async function serve(rabbitmq: object, database?: string) {
  const [orders, alerts] = [await startReceiver(), await startReceiver()];
  const folder = folderWithConfig(
    JSON.stringify({
      database,
      channels: { ops: { webhook: { url: alerts.url }, events: ['bridge_down', 'bridge_up'] } },
      queues: { billing: { rabbitmq }, orders: { webhook: { url: orders.url } } },
    }),
  );
  const server = await startServe(folder);
  return {
    ...server,
    folder,
    orders,
    alerts: () => alerts.requests.map(({ body }) => String(body)),
    cli: cliIn({ REPRISE_URL: server.url, REPRISE_TOKEN: server.token as string }),
    waitForQueue: (expected: object) =>
      waitFor(async () => expect((await server.get('/v1/admin/queues/billing')).json).toMatchObject(expected)),
  };
}

/** A port that leads to the broker, except between `stop` and `start`. */
async function startBrokerPort() {
  const port = await closedPort();
  let proxy = await startFaultyProxy(rabbitMqPort as number, port);
  onTestFinished(() => proxy.close());
  return {
    url: rabbitMqUrl(port, 'bridge'),
    stop: () => proxy.close(),
    async start() {
      proxy = await startFaultyProxy(rabbitMqPort as number, port);
    },
  };
}

describe.skipIf(!rabbitMqPort)('RabbitMQ', () => {
  describeEachAddressableStore('A broker that is down', (store) => {
    it('holds only its own queue, says why, and recovers by itself', async () => {
      const [app, broker] = [await declareApp(), await startBrokerPort()];
      const server = await serve({ ...app.rabbitmq, url: broker.url }, (await store.create()).database);
      const { cli, waitForQueue } = server;
      app.publish('1');
      await waitForQueue({ counts: { pending: 1 }, bridge: { error: null } });

      await broker.stop();
      await waitForQueue({ bridge: { error: expect.stringContaining('ECONNREFUSED') } });
      const [{ id }] = (await server.get('/v1/admin/dlq')).json.events;
      expect((await cli.run(`dlq replay ${id}`)).stderr).toMatch(/its bridge is down \(.*ECONNREFUSED/);
      await waitForQueue({ held: { reason: 'bridge', count: 1 } });
      await server.post('/v1/queues/orders/jobs', {});
      await waitFor(() => expect(server.orders.requests).toHaveLength(1));
      expect((await server.get('/readyz')).status).toBe(200);

      app.isBroken = false;
      await broker.start();
      await waitForQueue({ counts: { resolved: 1 }, held: null, bridge: { error: null, down_since: null } });
      expect((await server.get(`/v1/admin/dlq/${id}`)).json.attempts).toBe(2);
      await waitFor(() =>
        expect(server.alerts()).toEqual([
          expect.stringMatching(/billing is down.*(ECONN|closed)/),
          expect.stringContaining('billing is working again'),
        ]),
      );
    });
  });

  it('says that the broker refuses the credentials, and shows them nowhere', async () => {
    const app = await declareApp();
    const url = rabbitMqUrl(rabbitMqPort as number, 'bridge', 'wrong/secret%word');
    const server = await serve({ ...app.rabbitmq, url });
    await waitFor(() => expect(server.alerts()).toEqual([expect.stringContaining('ACCESS_REFUSED')]));
    const shown = await Promise.all(
      ['status', 'queues list', 'queues show billing'].map((words) => server.cli.ok(words)),
    );
    for (const text of shown) expect(text).toMatch(/down.*ACCESS_REFUSED/s);
    const { text } = await server.get('/v1/admin/queues');
    const everything = [
      ...shown,
      text,
      ...server.alerts(),
      ...Object.values(server.output),
      databaseBytes(server.folder),
    ];
    expect(everything.filter((part) => /secret%(25)?word/.test(part))).toEqual([]);
  });

  it('connects once a dead-letter queue that was missing has been declared', async () => {
    const app = await declareApp();
    await app.channel.deleteQueue(app.deadLetters);
    const { waitForQueue } = await serve(app.rabbitmq);
    await waitForQueue({ bridge: { error: expect.stringContaining('NOT_FOUND') } });
    await app.channel.assertQueue(app.deadLetters);
    app.channel.sendToQueue(app.deadLetters, Buffer.from('1'));
    await waitForQueue({ counts: { pending: 1 }, bridge: { error: null } });
  });

  browserTest('shows a settling attempt, a presumed success and an outage, in the panel and the CLI', async () => {
    const [app, broker] = [await declareApp(), await startBrokerPort()];
    const server = await serve({ ...app.rabbitmq, url: broker.url });
    app.publish('1');
    await server.waitForQueue({ counts: { pending: 1 } });
    await app.stopConsumer();
    const [{ id }] = (await server.get('/v1/admin/dlq')).json.events;
    const watch = server.cli.start(`dlq replay ${id} --watch`);
    await watch.shows('is settling');
    await server.waitForQueue({ bridge: { settling: 1 } });

    const user = { name: 'viewer', password: PASSWORD };
    await server.post('/v1/admin/users', { ...user, role: 'viewer' });
    const page = await openPage(server.url);
    await page.request.post('/v1/session', { data: user });
    const main = page.getByRole('main');
    await page.goto(`/#/jobs/${id}`);
    await seeText(main, /Settling.*its outcome is not known yet/s);
    expect(await server.cli.ok(`dlq show ${id}`)).toContain('Settling');

    app.isBroken = false;
    await app.startConsumer();
    await seeText(main, 'Presumed to have succeeded');
    expect(await server.cli.ok(`dlq show ${id}`)).toContain('presumed to have succeeded');
    expect((await watch.ended).code).toBe(0);

    await broker.stop();
    for (const path of ['/#/', '/#/queues', '/#/queues/billing']) {
      await page.goto(path);
      await seeText(main, /bridge of billing went down.*ECONNREFUSED/s);
    }
    await seeText(main, 'Bridge down');
    await expectAccessible(page);
  });
});

it('refuses a URL whose password is not encoded, without quoting it', async () => {
  const rabbitmq = { url: `amqp://app:${RABBITMQ_PASSWORD}@127.0.0.1:9`, deadLetters: 'dead' };
  const { exited, output } = runServe(folderWithConfig(JSON.stringify({ queues: { billing: { rabbitmq } } })));
  expect(await exited).toBe(1);
  expect(output.stderr).toContain('percent-encoded');
  expect(output.stderr).not.toContain('word+of');
});
