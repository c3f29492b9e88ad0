import { once } from 'node:events';
import { request } from 'node:http';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { LIMITS } from '../../src/core/limits.ts';
import { EXACT_JSON } from '../support/receiver.ts';
import { basic, startShop, track, WRITE_KEY } from './shop-pipeline.ts';

const KNOWN = '"userId":"u","messageId":"m","timestamp":"t"';

test.each([
  ['in the header', basic(WRITE_KEY), undefined, 200],
  ['in the body', {}, WRITE_KEY, 200],
  ['in both', basic(WRITE_KEY), WRITE_KEY, 200],
  ["in the body, behind a proxy's password", basic('proxy', 'secret'), WRITE_KEY, 200],
  ['nowhere', {}, undefined, 401],
  ['wrong in the header', basic('wrong'), WRITE_KEY, 401],
  ['wrong in the body', basic(WRITE_KEY), 'wrong', 401],
  ['of two pipelines', basic(WRITE_KEY), 'other-key', 401],
  ['that is not base64', { authorization: 'Basic !' }, undefined, 401],
])('a write key %s', async (_, headers, writeKey, status) => {
  const { send, reprise, delivered } = await startShop({ queues: { a: {} } });
  reprise.pipeline('other', { writeKey: 'other-key', destinations: ['a'] });
  expect((await send('track', { writeKey, ...track('1') }, headers)).status).toBe(status);
  expect((await send('batch', { batch: [{ ...track('2'), writeKey }], writeKey }, headers)).status).toBe(status);
  expect((await delivered()).a).toEqual(status === 200 ? ['1', '2'].map((id) => JSON.stringify(track(id))) : []);
});

test("another site's page may send events and read a refusal, but reaches no other route", async () => {
  const { url, send } = await startShop();
  const page = { origin: 'https://shop.example', 'sec-fetch-site': 'cross-site' };
  const ask = (path: string) =>
    fetch(url + path, { method: 'OPTIONS', headers: { ...page, 'access-control-request-headers': 'authorization' } });
  const answers = [
    await ask('/v1/batch'),
    await send('track', track('1'), { ...page, ...basic(WRITE_KEY), 'content-type': 'text/plain' }),
    await send('track', track('1'), page),
    await ask('/v1/session'),
    await send('session', {}, page),
  ];
  expect(answers.map(({ status, headers }) => [status, headers.get('access-control-allow-origin')])).toEqual([
    [204, '*'],
    [200, '*'],
    [401, '*'],
    [401, null],
    [403, null],
  ]);
  expect(answers[0].headers.get('access-control-allow-headers')).toBe('authorization');
});

test.each([
  [
    'batch',
    `{"batch":[ { "type":"page",${KNOWN},"p":${EXACT_JSON} } ]}`,
    `{ "type":"page",${KNOWN},"p":${EXACT_JSON} }`,
  ],
  [
    'page',
    `\ufeff{ "writeKey":"${WRITE_KEY}",${KNOWN}, "p" : ${EXACT_JSON} }\r\n`,
    `{${KNOWN}, "p" : ${EXACT_JSON} ,"type":"page"}`,
  ],
  ['screen', `{"type": "page",${KNOWN},"write\\u004bey":"${WRITE_KEY}"}`, `{"type": "screen",${KNOWN}}`],
  [
    'batch',
    `{"context":{"ip":"1","n":1.10},"batch":[{"context":{"ip":"2"},"type":"page",${KNOWN}}],"integrations":{"x":false}}`,
    `{"context":{"ip":"2","n":1.10},"type":"page",${KNOWN},"integrations":{"x":false}}`,
  ],
  [
    'batch',
    `{"context":{"n":1},"integrations":[],"batch":[{"context":[],"type":"page",${KNOWN}}]}`,
    `{"context":{"n":1},"type":"page",${KNOWN}}`,
  ],
  [
    'batch',
    `{"context":{"n":1},"batch":[{"context":{},"context":{},"type":"page",${KNOWN}}]}`,
    `{"context":{},"context":{"n":1},"type":"page",${KNOWN}}`,
  ],
])('/v1/%s keeps the bytes of %s', async (kind, body, expected) => {
  const { send, delivered } = await startShop();
  await send(kind, body);
  expect(await delivered()).toEqual({ a: [expected], b: [expected] });
});

test('an event gets one message id for all destinations, and a time, only if it has none', async () => {
  const { send, delivered, reprise } = await startShop();
  const batch = [
    { type: 'page', anonymousId: 'a' },
    { type: 'page', user_id: 7, message_id: null, originalTimestamp: 'then' },
    { type: 'group', user_id: 'u', group_id: 'g', message_id: 'm', timestamp: 't' },
  ];
  await send('batch', { batch });
  const { a, b } = await delivered();
  const id = expect.stringMatching(/^[\da-f-]{36}$/);
  expect(a.map((text) => JSON.parse(text))).toEqual([
    { ...batch[0], messageId: id, timestamp: new Date(reprise.clock.now()).toISOString() },
    { ...batch[1], message_id: id, timestamp: 'then' },
    batch[2],
  ]);
  expect(b).toEqual(a);
});

test('events are routed by name, type and integrations, and the reply counts them', async () => {
  const { send, deliveredIds } = await startShop({
    queues: { constructor: {}, paid: {}, pages: {} },
    destinations: ['constructor', { queue: 'paid', events: ['Paid'] }, { queue: 'pages', types: ['page', 'screen'] }],
  });
  const batch = [
    track('paid'),
    track('other', { event: 'paid' }),
    track('page', { type: 'page', event: undefined }),
    track('off', { integrations: { paid: false, pages: true } }),
    track('only', { integrations: { All: false, paid: { setting: 1 } } }),
    track('none', { integrations: { All: false, Paid: true } }),
    track('paid'),
    7,
  ];
  expect((await send('batch', { batch })).json).toEqual({
    success: true,
    accepted: 5,
    duplicates: 1,
    unrouted: 1,
    rejected: 1,
  });
  await send('batch', {
    integrations: { All: false },
    batch: [track('x'), track('on', { integrations: { paid: true } })],
  });
  expect(await deliveredIds()).toEqual({
    constructor: ['paid', 'other', 'page', 'off'],
    paid: ['paid', 'only', 'on'],
    pages: ['page'],
  });
});

test.each([
  ['is empty', '', 400, 'not a JSON object'],
  ['is cut short', '{"batch":[{"type":"pa', 400, 'cut short'],
  ['has no list', '{"batch":{}}', 400, 'a list of events'],
  ['has a broken context', '{"batch":[1],"context":{"a":}}', 400, 'context of the batch'],
  ['has too many events', { batch: Array(LIMITS.eventsPerCall + 1).fill(1) }, 413, 'at most 20000'],
  [
    'would grow without bound',
    { context: { a: 'x'.repeat(40_000) }, batch: Array(1000).fill({}) },
    413,
    'smaller batches',
  ],
])('a batch that %s is refused whole', async (_, body, status, problem) => {
  const { send, countJobs } = await startShop();
  expect(await send('batch', body)).toMatchObject({
    status,
    json: { error: { message: expect.stringContaining(problem) } },
  });
  expect(await countJobs()).toBe(0);
});

const GZIP = { 'content-encoding': 'gzip' };
const KEYED_GZIP = { ...GZIP, ...basic(WRITE_KEY) };

test('a gzipped body is read as a plain one is, with its key in either place', async () => {
  const { send, delivered } = await startShop({ queues: { a: {} } });
  const long = `{"type":"page",${KNOWN},"p":${EXACT_JSON},"text":"${'é€'.repeat(50_000)}"}`;
  const padded = `{"batch":[${long}]${' '.repeat(LIMITS.keylessGzipBytes)}}`;
  expect((await send('batch', gzipSync(padded), KEYED_GZIP)).status).toBe(200);
  expect((await send('track', gzipSync(JSON.stringify({ writeKey: WRITE_KEY, ...track('1') })), GZIP)).status).toBe(
    200,
  );
  expect((await delivered()).a).toEqual([long, JSON.stringify(track('1'))]);
});

const EVENT = JSON.stringify(track('1'));

test.each([
  ['is not gzip', EVENT, KEYED_GZIP, 400, 'not valid gzip'],
  ['is empty', '', KEYED_GZIP, 400, 'not valid gzip'],
  ['lacks its checksum', gzipSync(EVENT).subarray(0, -8), KEYED_GZIP, 400, 'not valid gzip'],
  ['is in another encoding', EVENT, { ...KEYED_GZIP, 'content-encoding': 'br' }, 415, 'only with gzip'],
  [
    'is large, from a sender not yet known',
    gzipSync(' '.repeat(2 * LIMITS.keylessGzipBytes)),
    GZIP,
    413,
    'Authorization',
  ],
])('a compressed body that %s is refused', async (_, body, headers, status, problem) => {
  const { send, countJobs } = await startShop();
  const reply = await send('track', body, headers);
  expect([reply.status, reply.json.error.message]).toEqual([status, expect.stringContaining(problem)]);
  expect(await countJobs()).toBe(0);
});

// Gzip members may follow one another, and one may hold nothing.
const repeated = (text: string, times: number) => Buffer.concat(Array(times).fill(gzipSync(text)));

test.each([
  ['unpacks past the limit', repeated(' '.repeat(1024 * 1024), 33), KEYED_GZIP],
  ['goes on past the limit and gives nothing', repeated('', 60_000), GZIP],
])('a gzipped body that %s is refused before its end, and the rest is thrown away', async (_, start, headers) => {
  const sending = request(`${(await startShop()).url}/v1/batch`, { method: 'POST', headers });
  sending.write(start);
  const [response] = await once(sending, 'response');
  expect(response.statusCode).toBe(413);
  // More than the sockets' buffers hold, so it finishes only if the server reads on.
  await once(sending.end(Buffer.alloc(16 * 1024 * 1024)), 'finish');
  sending.destroy();
});

test("the paths of Segment's other clients take events, also with a final slash and from another site", async () => {
  const { url, send, delivered } = await startShop({ queues: { a: {} } });
  const types = { t: 'track', p: 'page', i: 'identify', g: 'group', a: 'alias', s: 'screen', track: 'track' };
  const event = { userId: 'u', event: 'Paid', groupId: 'g', previousId: 'p' };
  const expected: string[][] = [];
  for (const name of [...Object.keys(types), 'b', 'import', 'batch']) {
    for (const path of [name, `${name}/`]) {
      const one = { ...event, messageId: path };
      const reply = await send(path, name in types ? one : { batch: [{ ...one, type: 'page' }] });
      const asked = await fetch(`${url}/v1/${path}`, { method: 'OPTIONS' });
      for (const { headers } of [reply, asked]) expect(headers.get('access-control-allow-origin'), path).toBe('*');
      expect((await send(path, one, basic('wrong'))).status, path).toBe(401);
      expected.push([path, types[name] ?? 'page']);
    }
  }
  const events = (await delivered()).a.map((text) => JSON.parse(text));
  expect(events.map(({ messageId, type }) => [messageId, type])).toEqual(expected);
});

test("an event with no timestamp has its sender's clock corrected by sentAt", async () => {
  const { send, delivered, reprise } = await startShop({ queues: { a: {} } });
  const event = { type: 'page', userId: 'u', originalTimestamp: '2001-01-01T12:00:00Z' };
  const [minuteLater, hourLater] = ['2001-01-01T14:01:00.000+02:00', '2001-01-01T13:00:00+0000'];
  await send('p', { ...event, sentAt: minuteLater });
  await send('b', { batch: [event, { ...event, sentAt: minuteLater }], sentAt: hourLater });
  await send('p', { ...event, sentAt: minuteLater, timestamp: '1999-01-01T00:00:00Z' });
  await send('p', { ...event, sentAt: minuteLater, originalTimestamp: undefined });
  const unusable = [undefined, 7, '12', '2001-01-01T13:00:00', '2001-13-45T00:00:00Z'];
  for (const sentAt of unusable) await send('p', { ...event, sentAt });

  const minutesAgo = (minutes: number) => new Date(reprise.clock.now() - minutes * 60_000).toISOString();
  expect((await delivered()).a.map((text) => JSON.parse(text).timestamp)).toEqual([
    minutesAgo(1),
    minutesAgo(60),
    minutesAgo(60),
    '1999-01-01T00:00:00Z',
    minutesAgo(0),
    ...unusable.map(() => event.originalTimestamp),
  ]);
});
