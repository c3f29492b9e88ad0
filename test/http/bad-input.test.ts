import { expect, test } from 'vitest';
import { NDJSON } from '../support/api-client.ts';
import { startApi } from '../support/start-api.ts';

const JOBS = 'POST /v1/queues/orders/jobs';
const FAILURES = 'POST /v1/queues/orders/failures';
const DISCARD = 'POST /v1/admin/dlq/discard-matching';
const nested = (depth: number) => '['.repeat(depth) + ']'.repeat(depth);
const failure = (payload: string) => `{"payload":${payload},"error":{"message":"No"}}`;

const CASES: [name: string, route: string, body: unknown, status: number, says: string, headers?: object][] = [
  ['malformed JSON', JOBS, '{"a":', 400, 'not valid JSON'],
  ['NDJSON sent as JSON', JOBS, '{"a":1}\r\n\r\n{"a":2}\r\n', 400, 'Content-Type: application/x-ndjson'],
  ['no body', JOBS, undefined, 400, 'it is empty'],
  ['Latin-1', JOBS, Buffer.from('"é"', 'latin1'), 400, 'not UTF-8'],
  ['UTF-16', JOBS, Buffer.from('\ufeff{}', 'utf16le'), 400, 'not UTF-8'],
  ['half a character at the end', JOBS, Buffer.from('1é').subarray(0, 2), 400, 'not UTF-8'],
  ['a compressed body', JOBS, '{}', 415, 'compressed', { 'content-encoding': 'gzip' }],
  ['deep nesting', JOBS, nested(257), 400, '256 levels'],
  ['too many lines', JOBS, '1\n'.repeat(100_001), 413, '100000 jobs', NDJSON],
  ['endless blank lines', JOBS, '\n'.repeat(500_000), 413, '400000 lines', NDJSON],
  ['an unknown queue', 'POST /v1/queues/order/jobs', {}, 404, 'Did you mean "orders"?'],
  ['an unknown queue for a failure', 'POST /v1/queues/order/failures', failure('1'), 404, 'no queue "order"'],
  ['an unknown queue to pause', 'POST /v1/admin/queues/order/pause', undefined, 404, 'no queue "order"'],
  ['a control character in a name', 'POST /v1/queues/a%00b/jobs', {}, 400, 'control characters'],
  ['an unknown option', `${JOBS}?dealy=1s`, {}, 400, 'Did you mean "delay"?'],
  ['an option given twice', `${JOBS}?delay=1s&delay=2s`, {}, 400, 'twice'],
  ['a duration with no unit', `${JOBS}?delay=10`, {}, 400, 'a number and a unit'],
  ['a negative duration', `${JOBS}?delay=-1s`, {}, 400, 'not a duration'],
  ['an unknown priority', `${JOBS}?priority=urgent`, {}, 400, 'priority'],
  ['one key for many jobs', `${JOBS}?key=k`, '1\n2', 400, 'Idempotency-Key', NDJSON],
  ['two kinds of key', `${JOBS}?key=k`, {}, 400, 'not both', { 'idempotency-key': 'k' }],
  ['an empty Idempotency-Key', JOBS, {}, 400, 'Idempotency-Key', { 'idempotency-key': '' }],
  ['a failure with no payload', FAILURES, { error: { message: 'No' } }, 400, 'payload'],
  ['a failure with no message', FAILURES, { payload: 1, error: {} }, 400, 'error.message'],
  ['an unknown field', FAILURES, { payload: 1, error: { message: 'No', stpe: 'a' } }, 400, '"step"?'],
  ['a deep failure', FAILURES, failure(nested(257)), 400, 'levels deep'],
  ['a large failure', FAILURES, failure(`"${'a'.repeat(1024 * 1024)}"`), 413, '1048576 bytes'],
  ['a misspelt filter', DISCARD, { filter: { qeue: 'a' }, confirm_count: 1 }, 400, '"queue"?'],
  ['a camelCase filter', DISCARD, { filter: { errorCode: 'permanent' }, confirm_count: 1 }, 400, '"error_code"?'],
  ['a filter outside "filter"', DISCARD, { queue: 'other', confirm_count: 1 }, 400, '"queue"'],
  ['a limit in a filter', DISCARD, { filter: { limit: 1 }, confirm_count: 1 }, 400, 'takes every match'],
  ['an offset in a filter', 'POST /v1/admin/dlq/replay-matching', { filter: { offset: 0 } }, 400, 'takes every match'],
  ['a limit on waiting retries', 'POST /v1/admin/dlq/retry-waiting', { filter: { limit: 1 } }, 400, 'the 50 matches'],
  ['a limit on an export', 'GET /v1/admin/dlq/export?limit=1', undefined, 400, 'takes every match'],
  ['a null filter', DISCARD, { filter: null, confirm_count: 1 }, 400, 'filter'],
  ['no dry run or count', DISCARD, { filter: {} }, 400, 'dry run'],
  ['a count as text', DISCARD, { confirm_count: '1' }, 400, 'confirm_count'],
  ['a status the action does not take', DISCARD, { filter: { status: 'resolved' }, dry_run: true }, 400, 'resolved'],
  ['a removal with no status', 'POST /v1/admin/dlq/remove-matching', { confirm_count: 1 }, 400, 'status'],
  ['a large request', DISCARD, { filter: { q: 'a'.repeat(70_000) } }, 413, '65536 bytes'],
  ['too many ids', 'POST /v1/admin/dlq/remove', { ids: Array(201).fill('job_1') }, 400, '200'],
  ['a body where none is taken', 'POST /v1/admin/dlq/job_1/discard', { force: true }, 400, '"force"'],
  ['a misspelt parameter', 'GET /v1/admin/dlq?stauts=all', undefined, 400, '"status"?'],
  ['an unknown status', 'GET /v1/admin/dlq?status=failed', undefined, 400, 'not a status'],
  ['too long a page', 'GET /v1/admin/dlq?limit=201', undefined, 400, 'limit'],
  ['a day with no time', 'GET /v1/admin/dlq?from=2027-01-31', undefined, 400, 'RFC 3339'],
  ['a word for a boolean', 'GET /v1/admin/dlq?running=yes', undefined, 400, 'running'],
];

test.each(CASES)('%s is refused, and changes nothing', async (_, route, body, status, says, headers) => {
  const api = await startApi();
  const id = await api.fail();
  const [method, path] = route.split(' ');
  const reply = await api.send(method, path, body, { ...headers });
  expect([reply.status, reply.json.error?.message]).toEqual([status, expect.stringContaining(says)]);
  expect((await api.reprise.dlq.jobs()).items).toMatchObject([{ id, status: 'pending' }]);
  expect((await api.reprise.dlq.queues()).total).toBe(1);
});

test('the deepest payload allowed is taken, as a job and as a failure', async () => {
  const api = await startApi();
  expect((await api.post('/v1/queues/orders/jobs', nested(256))).status).toBe(202);
  expect((await api.post('/v1/queues/orders/failures', failure(nested(256)))).status).toBe(202);
});
