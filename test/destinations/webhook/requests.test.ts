import { Webhook } from 'standardwebhooks';
import { expect, onTestFinished, test, vi } from 'vitest';
import { EXACT_JSON, startReceiver, WEBHOOK_SECRET } from '../../support/receiver.ts';
import { webhookQueue } from './webhook-queue.ts';

test("it posts the payload's bytes with the given headers, unsigned when there is no secret", async () => {
  const { url, requests } = await startReceiver();
  const { deliver } = await webhookQueue({
    url: `${url.replace('//', '//shop:p%40ss@')}/hooks?kind=a%20b`,
    headers: { 'X-Tenant': 'north', 'Content-Type': 'application/cloudevents+json' },
  });
  expect((await deliver()).status).toBe('succeeded');
  expect(requests).toMatchObject([{ method: 'POST', path: '/hooks?kind=a%20b', body: Buffer.from(EXACT_JSON) }]);
  expect(requests[0].headers).toMatchObject({
    authorization: `Basic ${btoa('shop:p@ss')}`,
    'content-type': 'application/cloudevents+json',
    'x-tenant': 'north',
    'reprise-attempt': '1',
  });
  expect(requests[0].headers).not.toHaveProperty('webhook-signature');
});

test('a retry ten minutes later and a replay have the same id, a fresh timestamp and a valid signature', async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  const receiver = await startReceiver((response) => response.writeHead(503).end());
  const { reprise, deliver } = await webhookQueue({ url: receiver.url, secret: WEBHOOK_SECRET });
  const verify = (index: number, secret = WEBHOOK_SECRET) =>
    new Webhook(secret).verify(receiver.requests[index].body, receiver.requests[index].headers);

  const { id } = await deliver();
  verify(0);
  vi.setSystemTime(Date.now() + 600_000);
  await reprise.advance('10m');
  verify(1);
  expect(() => verify(0)).toThrow('too old');

  vi.setSystemTime(Date.now() + 600_000);
  await reprise.dlq.replay(id);
  await reprise.drain();
  verify(2);
  expect(() => verify(2, `whsec_${btoa('some other key, as long')}`)).toThrow('No matching signature');

  await deliver();
  const sent = (name: string) => receiver.requests.map(({ headers }) => headers[name]);
  const [first] = sent('webhook-id');
  expect(sent('webhook-id').map((other) => other === first)).toEqual([true, true, true, false]);
  expect(sent('reprise-attempt')).toEqual(['1', '2', '3', '1']);
});
