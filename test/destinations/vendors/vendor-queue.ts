import { createHash } from 'node:crypto';
import { onTestFinished } from 'vitest';
import type { EntryDetail, Ga4Options, GoogleAdsOptions, MetaOptions, QueueOptions } from '../../../src/index.ts';
import { createTestReprise, TestClock, type TestOptions } from '../../../src/testing/index.ts';
import { range, START } from '../../conformance/instance.ts';
import { startGa4 } from '../../support/vendors/ga4.ts';
import { startGoogleAds } from '../../support/vendors/google-ads.ts';
import { startMeta } from '../../support/vendors/meta.ts';

export const sha256 = (text: string) => createHash('sha256').update(text).digest('hex');

export const newClock = () => new TestClock(new Date(START));

/** An order that all three vendors can take. Each number is another person's. */
export function order(number: number, properties: object = {}, rest: object = {}) {
  return {
    type: 'track',
    event: 'Order Completed',
    messageId: `message-${number}`,
    anonymousId: `visitor-${number}`,
    context: { page: { url: 'https://shop.example/thanks' }, userAgent: 'Browser/1.0' },
    properties: { order_id: `order-${number}`, gclid: `click-${number}`, total: 49.9, currency: 'EUR', ...properties },
    ...rest,
  };
}

/** The queue `events` in an instance on the test clock. */
export async function openQueue(options: QueueOptions, instance: TestOptions = {}) {
  const reprise = await createTestReprise(instance);
  onTestFinished(() => reprise.close());
  const queue = reprise.queue('events', options);
  /** A job, with its entry's fields if it has failed. */
  const read = async (id: string) => ((await reprise.dlq.get(id)) ?? (await reprise.job(id))) as EntryDetail;
  return {
    reprise,
    queue,
    read,
    breaker: async () => (await reprise.dlq.queue('events')).breaker,
    /** Adds events and runs them once. It gives a function that reads them as they are by then. */
    async send(...events: unknown[]) {
      const added = await queue.addMany(events);
      await reprise.drain();
      return () => Promise.all(added.map(({ id }) => read(id)));
    },
  };
}

export async function openGoogleAds(googleAds: Partial<GoogleAdsOptions> = {}, options: QueueOptions = {}) {
  const clock = newClock();
  const google = await startGoogleAds(clock.now);
  const opened = await openQueue({ googleAds: { ...google.options, ...googleAds }, ...options }, { clock });
  return { ...opened, google, account: google.account };
}

export async function openMeta(given: Partial<MetaOptions> = {}, options: QueueOptions = {}) {
  const clock = newClock();
  const meta = await startMeta(clock.now);
  return {
    ...(await openQueue({ meta: { ...meta.options, ...given }, ...options }, { clock })),
    meta,
    pixel: meta.pixel,
  };
}

export async function openGa4(given: Partial<Ga4Options> = {}, options: QueueOptions = {}) {
  const clock = newClock();
  const ga4 = await startGa4(clock.now);
  return { ...(await openQueue({ ga4: { ...ga4.options, ...given }, ...options }, { clock })), ga4 };
}

export const orders = (count: number) => range(count).map((number) => order(number));

/** The time so long before the test clock's start. */
export const ago = (ms: number) => new Date(START - ms).toISOString();

/** Each job's status, its attempts and its error's code, in a line. */
export function summaries(jobs: readonly EntryDetail[]) {
  return jobs.map(({ status, attempts, errorDetail }) => [status, attempts, errorDetail ?? []].flat().join(' '));
}
