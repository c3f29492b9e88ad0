import { expect, it } from 'vitest';
import { eventOf, SENDER_NAMES, SENDERS, secretOf } from '../inbound/senders.ts';
import { apiClient } from '../support/api-client.ts';
import { startReceiver } from '../support/receiver.ts';
import { useWorkerd } from './deploy.ts';

const deploy = useWorkerd();

it('verifies, stores and forwards the webhooks of every sender in a Worker', async () => {
  const [secret, body] = [secretOf('current'), eventOf('evt_1')];
  const receiver = await startReceiver();
  const queues = Object.fromEntries(
    SENDER_NAMES.map((verify) => [
      verify,
      { inbound: { verify, secret }, webhook: { url: `${receiver.url}/${verify}` } },
    ]),
  );
  const { url, run } = await deploy({ queues });
  for (const name of SENDER_NAMES) {
    const headers = await SENDERS[name].sign(secret, body, 'evt_1');
    const post = (text: string) => apiClient(url, null).post(`/v1/inbound/${name}`, text, headers);
    expect((await post(`${body} `)).status).toBe(401);
    expect([(await post(body)).json.duplicate, (await post(body)).json.duplicate]).toEqual([false, true]);
  }
  await run(1000);
  for (const name of SENDER_NAMES) {
    const requests = receiver.requests.filter(({ path }) => path === `/${name}`);
    expect(requests.map((request) => request.body.toString())).toEqual([body]);
    expect(await SENDERS[name].check(secret, body, requests[0]?.headers ?? {})).toBe(true);
  }
});
