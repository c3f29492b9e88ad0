import { expect, it } from 'vitest';
import { searchSchema } from '../../../src/core/dlq/filter.ts';
import { duration } from '../../../src/core/duration.ts';
import { addOptionsSchema } from '../../../src/core/jobs/add-options.ts';
import { queueOptionsSchema } from '../../../src/core/queues/queue-options.ts';
import { validate } from '../../../src/core/validate.ts';

const url = 'https://shop.example/hooks';

it.each([
  [{ concurency: 5 }, 'unknown name "concurency". Did you mean "concurrency"?'],
  [{ retry: { max_retries: 3 } }, 'retry: unknown name "max_retries". Did you mean "maxRetries"?'],
  [{ retry: { backoff: 1 } }, 'Use one of: delays, every, exponential'],
  [{ retry: { delays: ['1m', 'soon'] } }, 'retry.delays.1: "soon" is not a duration'],
  [{ retry: { delays: ['1m'], every: '1m' } }, 'give only one of delays, every and exponential'],
  [{ retry: { delays: [], maxRetries: 2 } }, 'delays needs a wait'],
  [{ retry: { jitter: 10 } }, 'retry.jitter: Too big'],
  [{ lease: '1ms' }, 'lease: must be between 100ms and 1d'],
  [{ schema: () => true }, 'schema: must be a Standard Schema'],
  [{ destination: { kind: 'crm' } }, 'destination: must have a kind, and either deliver(job)'],
  [{ destination: { kind: 'crm', deliver() {}, concurrency: 0 } }, 'destination.concurrency: Too small'],
  [{ destination: { kind: 'crm', deliver() {}, close: true } }, 'destination.close: must be a function'],
  [{ webhook: { url: 'shop.example' } }, 'webhook.url: must be an http:// or https:// URL'],
  [{ webhook: { url, headers: { 'Webhook-Id': '1' } } }, 'Webhook-Id: is set by Reprise'],
])('says what is wrong with the queue options %j', (options, message) => {
  expect(() => validate(queueOptionsSchema(duration), options, 'options')).toThrow(message);
});

it.each([{ url: 'ftp://a:hunter2@b' }, { url, secret: 'hunter2' }, { url, headers: { key: 'hunter2\n' } }])(
  'does not quote the secret in %j',
  (webhook) => {
    expect(() => validate(queueOptionsSchema(duration), { webhook }, 'options')).toThrow(/^(?!.*hunter2)Invalid/s);
  },
);

it.each([
  [{ keyFor: '1h' }, 'needs a key'],
  [{ key: 'a', idempotencyKey: 'b' }, 'not both'],
  [{ key: '' }, 'key: must not be empty'],
  [{ key: 'a\0' }, 'key: must not contain control characters'],
  [{ priority: 1 }, '"high"|"normal"|"low"'],
])('says what is wrong with the add options %j', (options, message) => {
  expect(() => validate(addOptionsSchema, options, 'options')).toThrow(message);
});

it.each([
  [{ status: 'pendng' }, 'Did you mean "pending"?'],
  [{ status: '' }, 'is not a status here'],
  [{ status: 'a\0\x1b\ud800' }, '"a\ufffd\ufffd\ufffd" is not a status here'],
  [{ from: '2026-03-01T00:00:00' }, 'from: must be an RFC 3339 time'],
  [{ to: new Date('soon') }, 'to: must be an RFC 3339 time'],
  [{ cursor: 'next' }, 'must be the cursor from an earlier page'],
])('says what is wrong with the search %j', (search, message) => {
  expect(() => validate(searchSchema, search, 'search')).toThrow(message);
});

it('accepts a search that it has parsed already', () => {
  const parsed = searchSchema.parse({ status: 'resolved,pending', from: '2026-03-01T00:00:00+01:00' });
  expect(searchSchema.parse(parsed)).toEqual(parsed);
});
