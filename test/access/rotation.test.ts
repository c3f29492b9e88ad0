import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { Webhook } from 'standardwebhooks';
import { expect, test } from 'vitest';
import { webhookQueue } from '../destinations/webhook/webhook-queue.ts';
import { startReceiver } from '../support/receiver.ts';
import { folderWithConfig, startServe } from '../support/server-process.ts';

const [CURRENT, OLD, OTHER] = [1, 2, 3].map(() => `whsec_${randomBytes(24).toString('base64')}`);

test.each(['url', 'endpoint'])('a webhook with %s is signed with every listed secret, and masks each', async (kind) => {
  const receiver = await startReceiver((response) => response.writeHead(500).end(`${CURRENT} ${OLD}`));
  const target = { url: receiver.url, secret: [CURRENT, OLD] };
  const { deliver } = await webhookQueue(
    kind === 'url' ? target : { endpoint: () => target, allowPrivate: ['127.0.0.1/32'] },
  );
  const entry = await deliver();

  const [{ body, headers }] = receiver.requests;
  const sign = (secret: string) =>
    new Webhook(secret).sign(headers['webhook-id'], new Date(Number(headers['webhook-timestamp']) * 1000), body);
  expect(headers['webhook-signature']).toBe(`${sign(CURRENT)} ${sign(OLD)}`);
  for (const secret of [CURRENT, OLD]) expect(() => new Webhook(secret).verify(body, headers)).not.toThrow();
  expect(() => new Webhook(OTHER).verify(body, headers)).toThrow('No matching signature');
  expect(entry.history[0].response?.body).toBe('whsec_[redacted] whsec_[redacted]');
});

test('a bad list is refused, and the error does not repeat a secret', async () => {
  const url = 'https://shop.example';
  await expect(webhookQueue({ url, secret: [] })).rejects.toThrow('webhook.secret: must not be empty');
  await expect(webhookQueue({ url, secret: [CURRENT, 'short'] })).rejects.toThrow(/^(?!.*short).*must be "whsec_"/);
  const { reprise } = await webhookQueue({ url });
  reprise.pipeline('shop', { writeKey: ['first', 'second'], destinations: ['orders'] });
  expect(() => reprise.pipeline('blog', { writeKey: ['third', 'second'], destinations: ['orders'] })).toThrow(
    'the pipeline "shop" has the same key',
  );
});

test('a write key is changed across two servers with no request refused', async () => {
  const folder = folderWithConfig(`
queues: { events: }
pipelines: { shop: { writeKey: ["\${KEY}", "\${OLD_KEY:-}"], destinations: [events] } }
`);
  const start = (keys: Record<string, string>) =>
    startServe(folder, { REPRISE_ADMIN_TOKEN: OTHER, REPRISE_DATABASE: join(folder, 'reprise.db'), ...keys });
  const track = async (url: string, writeKey: string) =>
    (await fetch(`${url}/v1/track`, { method: 'POST', body: JSON.stringify({ writeKey, userId: 'u', event: 'Paid' }) }))
      .status;
  const servers = await Promise.all([start({ KEY: 'old-key' }), start({ KEY: 'old-key' })]);
  const statuses: number[] = [];
  const sendToAll = async (key: string) =>
    statuses.push(...(await Promise.all(servers.map(({ url }) => track(url, key)))));
  /** Replaces one server at a time, and sends to both after each, while they differ and once they agree. */
  const restartAll = async (keys: Record<string, string>, sendersKey: string) => {
    for (const index of [0, 1]) {
      [servers[index]] = await Promise.all([
        start(keys),
        servers[index].stop(),
        track(servers[1 - index].url, sendersKey).then((status) => statuses.push(status)),
      ]);
      await sendToAll(sendersKey);
    }
  };

  await restartAll({ KEY: 'new-key', OLD_KEY: 'old-key' }, 'old-key');
  await sendToAll('new-key');
  await restartAll({ KEY: 'new-key' }, 'new-key');

  expect(statuses).toEqual(Array(14).fill(200));
  expect((await servers[0].get('/v1/admin/jobs?queue=events')).json.total).toBe(14);
  expect(await track(servers[1].url, 'old-key')).toBe(401);
}, 120_000);
