import { Webhook } from 'standardwebhooks';
import { expect, it } from 'vitest';
import { RECEIVERS_ONLY, stubResolver } from '../destinations/webhook/loopback-only.ts';
import { numbers, openFresh, waitForCounts } from '../support/live-reprise.ts';
import { startReceiver } from '../support/receiver.ts';
import { describeEachAddressableStore } from '../support/stores.ts';
import { waitFor } from '../support/wait-for.ts';

stubResolver();

const FLOOD = 5000;
const OUTAGE = 60;
const CUSTOMERS = numbers(500).map((number) => `c${number}`);
const [FLOODS, DOWN, RETRIES] = CUSTOMERS;

const secretOf = (text: string) => `whsec_${btoa(text.padEnd(24, '.'))}`;

describeEachAddressableStore('One queue of webhooks for 500 customers', (store) => {
  it("keeps each customer's flood, outage and retries from the others", async () => {
    const delivered: { customer: string; n: number }[] = [];
    let refusalsLeft = 2;
    const { url, requests } = await startReceiver((response, { path, body }) => {
      const event = JSON.parse(String(body));
      const fails = path === `/${DOWN}` || (event.customer === RETRIES && event.n === 1 && refusalsLeft-- > 0);
      if (!fails) delivered.push(event);
      response.writeHead(fails ? 503 : 200).end();
    });
    const endpoints = new Map(CUSTOMERS.map((name) => [name, { url: `${url}/${name}`, secret: secretOf(name) }]));
    const { reprise } = await openFresh(store);
    const hooks = reprise.queue('hooks', {
      groups: { by: 'customer' },
      order: { by: 'order' },
      retry: { every: '200ms', maxRetries: 1000 },
      breaker: { cooldown: '200ms', maxCooldown: '200ms' },
      webhook: { endpoint: async ({ group }) => endpoints.get(group as string), allowPrivate: RECEIVERS_ONLY },
    });
    const opened: unknown[] = [];
    reprise.on('breaker', ({ group, state }) => state === 'open' && opened.push(group));

    await hooks.pause();
    await hooks.addMany(numbers(FLOOD).map((n) => ({ customer: FLOODS, n })));
    await hooks.addMany(numbers(OUTAGE).map((n) => ({ customer: DOWN, n })));
    await hooks.addMany([1, 2, 3].map((n) => ({ customer: RETRIES, order: 17, n })));
    await hooks.addMany(CUSTOMERS.slice(3).map((customer) => ({ customer, n: 0 })));
    await hooks.resume();
    await waitFor(() => expect(delivered.length).toBe(FLOOD + 3 + 497), 50_000);

    const lastQuiet = delivered.findLastIndex(({ customer }) => customer !== FLOODS && customer !== RETRIES);
    expect(delivered.slice(0, lastQuiet).filter(({ customer }) => customer === FLOODS).length).toBeLessThan(FLOOD / 5);
    expect(delivered.filter(({ customer }) => customer === RETRIES).map(({ n }) => n)).toEqual([1, 2, 3]);
    await waitFor(() => expect(opened).toEqual([DOWN]));
    expect((await reprise.dlq.groups('hooks')).held).toMatchObject([{ name: DOWN, held: 'breaker' }]);

    const secret = secretOf('rotated');
    endpoints.set(DOWN, { url: `${url}/moved`, secret });
    await waitForCounts(reprise, { queued: 0, running: 0, retrying: 0, pending: 0 });
    const moved = requests.filter(({ path }) => path === '/moved');
    const verified = moved.map(({ body, headers }) => (new Webhook(secret).verify(body, headers) as { n: number }).n);
    expect(verified.sort((a, b) => a - b)).toEqual(numbers(OUTAGE));
  }, 90_000);
});
