import { once } from 'node:events';
import { request } from 'node:http';
import { sign } from '@octokit/webhooks-methods';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { createHandler } from '../../src/http/index.ts';
import { apiClient } from '../support/api-client.ts';
import { type Received, startReceiver } from '../support/receiver.ts';
import { startApi } from '../support/start-api.ts';
import { eventOf, SENDER_NAMES, SENDERS, secretOf } from './senders.ts';

const [SECRET, OLD, OTHER] = [secretOf('current'), secretOf('old'), secretOf('other')];
const BODY = eventOf('evt_1');
const PATH = '/v1/inbound/hooks';

afterEach(() => void vi.useRealTimers());

describe.each(SENDER_NAMES)('a webhook from %s', (verify) => {
  const sender = SENDERS[verify];
  const passes = (secret: string, { body, headers }: Received) =>
    sender.check(secret, body.toString(), headers).catch(() => false);

  async function start(webhookSecret?: string) {
    const api = await startApi();
    const receiver = await startReceiver();
    api.reprise.queue('hooks', {
      inbound: { verify, secret: [SECRET, OLD] },
      webhook: { url: receiver.url, secret: webhookSecret },
      retry: { maxRetries: 0 },
    });
    const post = (body: string, headers: object) =>
      apiClient(api.url, null).post(`${PATH}?shop=1`, body, { 'content-type': 'application/json; v=1', ...headers });
    const send = async (id: string, secret = SECRET) => post(eventOf(id), await sender.sign(secret, eventOf(id), id));
    return { api, receiver, post, send };
  }

  test("passes the receiver's check on a replay days later, with its exact body and no credentials", async () => {
    const { api, receiver, post } = await start();
    receiver.answer = (response) => response.writeHead(500).end();
    const signed = await sender.sign(SECRET, BODY, 'evt_1');
    expect(await sender.check(SECRET, BODY, signed)).toBe(true);
    const { status, json } = await post(BODY, { ...signed, cookie: 'a=private', authorization: 'Basic private' });
    expect(status).toBe(200);
    await api.reprise.drain();
    const exported = (await api.get('/v1/admin/dlq/export')).text;
    expect(exported).toContain(json.id);
    expect(exported).not.toMatch(/private|signature|hmac/i);

    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 3 * 86_400_000 });
    await api.reprise.dlq.replay(json.id);
    await api.reprise.drain();
    const replayed = receiver.requests[1] as Received;
    expect([replayed.body.toString(), replayed.headers['content-type']]).toEqual([BODY, 'application/json; v=1']);
    expect([await passes(SECRET, replayed), await passes(OTHER, replayed)]).toEqual([true, false]);
  });

  test("is signed with the webhook's own secret if it has one, also after an edit", async () => {
    const own = verify === 'standard' ? OTHER : 'any text';
    const { api, receiver, send } = await start(own);
    receiver.answer = (response) => response.writeHead(500).end();
    const { id } = (await send('evt_1')).json;
    await api.reprise.drain();
    await api.post(`/v1/admin/dlq/${id}/replay`, { payload: { id: 'evt_1', object: 'event' } });
    await api.reprise.drain();
    const [first, edited] = receiver.requests as [Received, Received];
    expect([await passes(own, first), await passes(own, edited), await passes(SECRET, edited)]).toEqual([
      true,
      true,
      false,
    ]);
    expect(edited.headers['webhook-id']).not.toBe(first.headers['webhook-id']);
  });

  test('gets 401 and stores nothing if it is unsigned, changed or signed with another secret', async () => {
    const { api, post, send } = await start();
    const signed = await sender.sign(SECRET, BODY, 'evt_1');
    const cut = Object.fromEntries(Object.entries(signed).map(([name, value]) => [name, value.slice(0, -2)]));
    const replies = [
      await post(BODY, {}),
      await post(`${BODY} `, signed),
      await post(BODY, cut),
      await send('evt_1', OTHER),
    ];
    expect(replies.map(({ status }) => status)).toEqual([401, 401, 401, 401]);
    expect(await api.countJobs()).toBe(0);
    expect((await send('evt_1', OLD)).json.duplicate).toBe(false);
  });

  test.runIf(verify === 'stripe' || verify === 'standard')('gets 401 if its time is not about now', async () => {
    const { api, post } = await start();
    const statusAt = async (minutes: number) =>
      (await post(BODY, await sender.sign(SECRET, BODY, 'evt_1', new Date(Date.now() + minutes * 60_000)))).status;
    expect([await statusAt(-6), await statusAt(6), await api.countJobs(), await statusAt(-4)]).toEqual([
      401, 401, 0, 200,
    ]);
  });

  test('is dropped as a repeat for 7 days', async () => {
    const { api, send } = await start();
    const together = await Promise.all([send('evt_1'), send('evt_1'), send('evt_2')]);
    expect(together.map(({ json }) => json.duplicate).sort()).toEqual([false, false, true]);
    await api.reprise.advance('167h');
    expect((await send('evt_1')).json.duplicate).toBe(true);
    await api.reprise.advance('2h');
    expect((await send('evt_1')).json.duplicate).toBe(false);
  });
});

test('a mounted handler takes a form from GitHub without asking the app who sent it', async () => {
  const { reprise } = await startApi();
  const bodies: string[] = [];
  const queue = reprise.queue('hooks', { inbound: { verify: 'github', secret: 'a secret' } });
  queue.work((job) => void bodies.push(`${job.contentType} ${job.body} ${job.origin?.system}`));
  const handler = createHandler(reprise, { basePath: '/reprise', authorize: () => null });
  const body = 'payload=%7B%7D';
  const headers = {
    'content-type': 'application/x-www-form-urlencoded',
    'x-hub-signature-256': await sign('a secret', body),
  };
  const post = async (path: string) =>
    (await handler(new Request(`http://localhost/reprise${path}`, { method: 'POST', body, headers }))).status;
  expect([await post(PATH), await post('/v1/inbound/orders')]).toEqual([200, 404]);
  await reprise.drain();
  expect(bodies).toEqual(['application/x-www-form-urlencoded payload=%7B%7D github']);
});

test('takes a large body from GitHub by default, since GitHub would not send it again', async () => {
  const api = await startApi();
  api.reprise.queue('hooks', { inbound: { verify: 'github', secret: SECRET } });
  const body = JSON.stringify({ commits: 'x'.repeat(3_000_000) });
  const headers = await SENDERS.github.sign(SECRET, body, 'a');
  const { status } = await fetch(api.url + PATH, { method: 'POST', body, headers });
  expect([status, await api.countJobs()]).toEqual([200, 1]);
});

test('a body that is too large is refused before it has ended', async () => {
  const api = await startApi();
  api.reprise.queue('hooks', { inbound: { verify: 'github', secret: SECRET }, maxPayloadBytes: 1000 });
  const sending = request(api.url + PATH, { method: 'POST', headers: await SENDERS.github.sign(SECRET, BODY, 'a') });
  sending.write(Buffer.alloc(1001));
  const [response] = await once(sending, 'response');
  sending.destroy();
  expect([response.statusCode, await api.countJobs()]).toEqual([413, 0]);
});

test.each([
  [{ inbound: { verify: 'github', secret: '' } }, 'must not be empty'],
  [{ inbound: { verify: 'github', secret: [] } }, 'must not be empty'],
  [{ inbound: { verify: 'standard', secret: 'whsec_' } }, 'base64'],
  [{ inbound: { verify: 'stripe', secret: 'sk_test_123456' } }, 'is an API key'],
  [{ inbound: { verify: 'github', secret: 'a' }, body: 'json' }, 'takes any body'],
  [{ webhook: { url: 'http://127.0.0.1:9', secret: 'any text' } }, 'must be "whsec_"'],
] as const)('the options %j are refused', async (options, message) => {
  const { reprise } = await startApi();
  expect(() => reprise.queue('hooks', options)).toThrow(message);
});
