import { randomUUID } from 'node:crypto';
import { expect, onTestFinished } from 'vitest';
import { createApi } from '../../src/http/create-api.ts';
import { RawJson } from '../../src/index.ts';
import { listen } from '../../src/server/listen.ts';
import { numbers, openFresh } from './live-reprise.ts';
import { startReceiver } from './receiver.ts';
import { TOKEN } from './start-api.ts';
import type { TestStore } from './stores.ts';
import { waitFor } from './wait-for.ts';

/** How many webhooks fail. `TEST_INCIDENT_SIZE=20000` runs the incident at the size of a real one. */
const SIZE = Number(process.env.TEST_INCIDENT_SIZE ?? 200);

export const COUNTS = { yen: 0.5 * SIZE, country: 0.3 * SIZE, email: 0.2 * SIZE, good: 150, flood: SIZE, waiting: 5 };
export const REPLIES = {
  yen: 'This currency is not enabled for your account',
  country: 'The country is not an ISO code',
  email: 'A receipt needs an email address',
};
export const INCIDENT_MS = 60_000 + 10 * SIZE;

type Kind = keyof typeof COUNTS;

/** Its id and its price would change if the payload were parsed and written again. */
function orderText(kind: Kind, n: number, country = kind === 'country' ? 'UK' : ['DE', 'US', 'FR'][n % 3]) {
  const currency = kind === 'yen' ? 'JPY' : ['EUR', 'USD'][n % 2];
  const email = kind === 'email' ? '' : `, "email": "u${n}@example.com"`;
  const source = kind === 'flood' ? 'backfill' : 'shop';
  const id = 9007199254740993n + BigInt(Object.keys(COUNTS).indexOf(kind) * 1_000_000 + n);
  return `{"id": ${id}, "source": "${source}", "order": {"price": ${n % 90}.10, "currency": "${currency}"}, "customer": {"country": "${country}"${email}}}`;
}

const textsOf = (kind: Kind, country?: string) => numbers(COUNTS[kind]).map((n) => orderText(kind, n, country));

/**
 * A server whose webhooks have failed with 422 for three reasons. Its queue is paused, with a flood and a few real jobs
 * waiting in it.
 */
export async function startIncident(store: TestStore<string>) {
  const accepted: string[] = [];
  let yenEnabled = false;
  const receiver = await startReceiver((response, { body }) => {
    const { order, customer } = JSON.parse(String(body));
    const message =
      (!customer.email && REPLIES.email) ||
      (customer.country === 'UK' && REPLIES.country) ||
      (order.currency === 'JPY' && !yenEnabled && REPLIES.yen);
    if (!message) accepted.push(String(body));
    response.writeHead(message ? 422 : 200, { 'content-type': 'application/json' });
    response.end(message ? JSON.stringify({ error: { message }, request_id: randomUUID() }) : '{}');
  });
  const { reprise } = await openFresh(store);
  const hooks = reprise.queue('hooks', { webhook: { url: receiver.url }, concurrency: 50 });
  const { url, close } = await listen('127.0.0.1', 0, createApi(reprise, { adminToken: TOKEN }));
  onTestFinished(() => close(0));

  async function add(...kinds: Kind[]) {
    const jobs = kinds.flatMap((kind) => textsOf(kind)).map((text) => new RawJson(text));
    for (let start = 0; start < jobs.length; start += 1000) await hooks.addMany(jobs.slice(start, start + 1000));
  }
  const reach = (counts: object) =>
    waitFor(async () => expect(await reprise.dlq.stats()).toMatchObject(counts), INCIDENT_MS);

  await add('good', 'yen', 'country', 'email');
  await reach({ succeeded: COUNTS.good, pending: SIZE });
  await reprise.dlq.pauseQueue('hooks');
  await add('flood', 'waiting');

  return {
    url,
    reprise,
    reach,
    enableYen() {
      yenEnabled = true;
    },
    /** Checks that the receiver took exactly the right orders, once each and byte for byte, and was sent no others. */
    async expectResolved() {
      await reach({
        succeeded: COUNTS.good + COUNTS.waiting,
        resolved: COUNTS.yen + COUNTS.country,
        discarded: COUNTS.email + COUNTS.flood,
        pending: 0,
        retrying: 0,
        queued: 0,
      });
      const wanted = [textsOf('good'), textsOf('waiting'), textsOf('yen'), textsOf('country', 'GB')].flat();
      expect(accepted.toSorted()).toEqual(wanted.toSorted());
      expect(receiver.requests).toHaveLength(wanted.length + SIZE);
    },
  };
}
