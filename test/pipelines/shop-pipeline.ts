import { Analytics } from '@segment/analytics-node';
import type { PipelineOptions, QueueOptions } from '../../src/index.ts';
import type { TestReprise } from '../../src/testing/index.ts';
import { apiClient } from '../support/api-client.ts';
import { startApi } from '../support/start-api.ts';

export const WRITE_KEY = 'the-shop-write-key';

export const basic = (key: string, password = '') => ({ authorization: `Basic ${btoa(`${key}:${password}`)}` });

/** An event to which nothing needs adding. */
export function track(messageId: string, more = {}) {
  return { type: 'track', event: 'Paid', userId: 'u1', messageId, timestamp: '2026-01-01T00:00:00Z', ...more } as const;
}

interface Shop {
  queues?: Record<string, QueueOptions>;
  destinations?: PipelineOptions['destinations'];
}

/** Declares the pipeline `shop`, whose destinations keep what they are given. */
export function declareShop(reprise: TestReprise, { queues = { a: {}, b: {} }, destinations }: Shop = {}) {
  const texts: Record<string, string[]> = {};
  for (const [name, options] of Object.entries(queues)) {
    texts[name] = [];
    reprise.queue(name, options).work((job) => void texts[name].push(job.payloadText));
  }
  const shop = reprise.pipeline('shop', { writeKey: WRITE_KEY, destinations: destinations ?? Object.keys(queues) });
  const delivered = () => reprise.drain().then(() => texts);
  const deliveredIds = async () =>
    Object.fromEntries(
      Object.entries(await delivered()).map(([name, all]) => [name, all.map((text) => JSON.parse(text).messageId)]),
    );
  return { shop, delivered, deliveredIds };
}

/** `declareShop` behind the API. `send` gives the write key in its header, unless it is given other headers. */
export async function startShop(options?: Shop) {
  const api = await startApi();
  const send = (kind: string, body: unknown, headers: Record<string, string> = basic(WRITE_KEY)) =>
    apiClient(api.url, null).post(`/v1/${kind}`, body, headers);
  return { ...api, ...declareShop(api.reprise, options), send };
}

/** Segment's own client, with only its host changed. `errors` are the events that it gave up on. */
export function segmentClient(host: string) {
  const analytics = new Analytics({ writeKey: WRITE_KEY, host });
  const errors: unknown[] = [];
  analytics.on('error', (error) => errors.push(error));
  return { analytics, errors };
}
