import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { describe, expect, test } from 'vitest';
import { NDJSON } from '../support/api-client.ts';
import { startApi, TOKEN } from '../support/start-api.ts';
import { tempFolder } from '../support/temp-folder.ts';

const JOBS = '/v1/queues/orders/jobs';
const authorization = `Bearer ${TOKEN}`;
const LARGE = Buffer.from(`"${'a'.repeat(16 * 1024 * 1024)}"`);
const DEEP = Buffer.alloc(1024 * 1024, '[');

/** Each sends a whole body, with or without its length, and gives the reply's text. */
const CLIENTS: Record<string, (url: string, body: Buffer, sized: boolean) => Promise<string>> = {
  async curl(url, body, sized) {
    const file = join(tempFolder(), 'body');
    writeFileSync(file, body);
    const framing = sized ? [] : ['-H', 'Transfer-Encoding: chunked'];
    const args = ['-sS', '--noproxy', '*', url, '-H', `Authorization: ${authorization}`, '--data-binary', `@${file}`];
    return (await promisify(execFile)('curl', [...args, ...framing])).stdout;
  },
  async fetch(url, body, sized) {
    const init = { method: 'POST', headers: { authorization }, duplex: 'half' } as const;
    return (await fetch(url, { ...init, body: sized ? body : new Blob([body]).stream() })).text();
  },
  async 'node:http'(url, body, sized) {
    const headers = { authorization, ...(sized ? {} : { 'transfer-encoding': 'chunked' }) };
    const sending = request(url, { method: 'POST', headers }).end(body);
    const [[response]] = await Promise.all([once(sending, 'response'), once(sending, 'finish')]);
    return text(response);
  },
};

/** A connection on which the head of a request to add a job has been sent. */
function sendHead(url: string, headers: string) {
  const socket = connect(Number(new URL(url).port), '127.0.0.1');
  socket.write(`POST ${JOBS} HTTP/1.1\r\nHost: localhost\r\nAuthorization: ${authorization}\r\n${headers}\r\n\r\n`);
  return socket;
}

describe.each(Object.keys(CLIENTS))('%s', (client) => {
  test.each([true, false])('gets its refusals, and is then served (Content-Length: %s)', async (sized) => {
    const api = await startApi();
    const send = async (body: Buffer) => JSON.parse(await CLIENTS[client](api.url + JOBS, body, sized));
    expect((await send(LARGE)).error.code).toBe('too_large');
    expect((await send(DEEP)).error.message).toContain('nested');
    expect(await api.countJobs()).toBe(0);
    expect(await send(Buffer.from('"é"'))).toMatchObject({ duplicate: false });
  });
});

test.each([
  ['a length over the limit', JOBS, { 'content-length': 2 ** 40 }, '"', 413],
  ['a body past the limit', JOBS, {}, LARGE.subarray(0, 1_100_000), 413],
  ['deep nesting', JOBS, {}, '['.repeat(300), 400],
  ['deep nesting in a small body', JOBS, { 'content-length': 1000 }, '['.repeat(300), 400],
  ['a deep failure', '/v1/queues/orders/failures', {}, '['.repeat(300), 400],
  ['a deep filter', '/v1/admin/dlq/replay-matching', {}, '['.repeat(300), 400],
  ['a line past the limit', JOBS, NDJSON, LARGE.subarray(0, 1_100_000), 413],
  ['a deep line after stray brackets', JOBS, NDJSON, `${']'.repeat(300)}\n${'['.repeat(300)}`, 400],
  ['an unknown queue', '/v1/queues/nothing/jobs', {}, '{', 404],
  ['a wrong token', JOBS, { authorization: 'Bearer wrong' }, '{', 401],
])('%s is refused before the body has ended', async (_, path, headers, start, status) => {
  const { url } = await startApi();
  const sending = request(url + path, { method: 'POST', headers: { authorization, ...headers } });
  sending.write(start);
  const [response] = await once(sending, 'response');
  sending.destroy();
  expect(response.statusCode).toBe(status);
});

test.each(['keep-alive', 'close'])('a slow client that reads only after sending is refused (%s)', async (mode) => {
  const { url } = await startApi();
  const socket = sendHead(url, `Connection: ${mode}\r\nContent-Length: ${LARGE.length}`);
  await sleep(700);
  await promisify(socket.write).call(socket, LARGE);
  if (mode !== 'close') socket.end();
  expect(await text(socket)).toMatch(/^HTTP\/1.1 413 .*too_large/s);
});

test('a body that breaks off stores nothing, even if what came is valid', async () => {
  const api = await startApi();
  await text(sendHead(api.url, 'Content-Type: application/x-ndjson\r\nContent-Length: 100').end('1\n2\n'));
  await text(sendHead(api.url, 'Transfer-Encoding: chunked').end('2\r\n12\r\n'));
  await api.post(JOBS, {});
  expect(await api.countJobs()).toBe(1);
});
