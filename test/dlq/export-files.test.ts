import { expect, it, vi } from 'vitest';
import { createApi } from '../../src/http/create-api.ts';
import { RawJson } from '../../src/index.ts';
import { INSIDE } from '../../src/library/reprise.ts';
import { range } from '../conformance/instance.ts';
import { NDJSON } from '../support/api-client.ts';
import { EXACT_JSON } from '../support/receiver.ts';
import { type StartedApi, startApi, TOKEN } from '../support/start-api.ts';

const EXPORT = '/v1/admin/dlq/export';
const headers = { authorization: `Bearer ${TOKEN}` };

async function download({ url }: StartedApi, query = '') {
  return (await fetch(url + EXPORT + query, { headers })).text();
}

function upload({ post }: StartedApi, text: string, query = '') {
  return post(`/v1/admin/dlq/import${query}`, text, NDJSON);
}

async function apiWith(payloads: string[], message = 'Down') {
  const api = await startApi();
  await Promise.all(payloads.map((text) => api.orders.addFailed(new RawJson(text), { message, permanent: true })));
  return api;
}

async function payloadsIn({ reprise }: StartedApi) {
  const texts = [];
  for await (const { payloadText } of await reprise.dlq.export()) texts.push(payloadText);
  return texts;
}

it("keeps each payload's bytes through NDJSON", async () => {
  const deep = `${'['.repeat(256)}${']'.repeat(256)}`;
  const payloads = [EXACT_JSON, '{\r\n "a": 1.10\n}\n', ' 1e400 ', 'null', '"a\u2028b"', '{"a":1,"payload":2}', deep];
  const text = await download(await apiWith(payloads));
  expect(text.split('\n').map((line) => line && JSON.parse(line).payload)).toEqual([
    ...payloads.map((json) => JSON.parse(json)),
    '',
  ]);
  expect(text).toContain(EXACT_JSON);
  const there = await startApi();
  // As an editor on Windows would save it.
  expect((await upload(there, `\ufeff${text.replaceAll('\n', '\r\n')}\r\n`)).json).toEqual({
    imported: 7,
    duplicates: 0,
  });
  expect(await payloadsIn(there)).toEqual(payloads);
});

it('imports lines that another tool has rewritten', async () => {
  const rewrites = [
    (line: string) => line.replace(/^\{(.*),("payload":1\.10)\}$/, '{$2,$1}'),
    (line: string) => line.replace(/\}$/, ',"note":{"a":1}}'),
    (line: string) => line.replace('"result":null', '"result":{"a":1,"payload":2}'),
    (line: string) => line.replace('1.10}', ' 1.10 }'),
  ];
  const lines = (await download(await apiWith(rewrites.map(() => '1.10')))).split('\n');
  const there = await startApi();
  await upload(there, rewrites.map((rewrite, index) => rewrite(lines[index])).join('\n'));
  expect(await payloadsIn(there)).toEqual(rewrites.map(() => '1.10'));
});

it.each([
  ['is cut off', (line: string) => line.slice(0, -9), 'not valid JSON'],
  ['is not an entry', () => '{"order":1}', 'Only an NDJSON export'],
  ['has a wrong status', (line: string) => line.replace('"pending"', '"lost"'), 'status'],
  ['has two payloads', (line: string) => line.replace('{', '{"payload_text":"7",'), 'differ'],
  ['has no payload', (line: string) => line.replace('"payload":', '"other":'), 'payload'],
  ['has a payload that is not JSON', (line: string) => line.replace('{', '{"payload_text":"{",'), 'payload of the'],
])('names the line that %s, and stores nothing', async (_, spoil, problem) => {
  const [good, bad] = (await download(await apiWith(['1', '2']))).split('\n');
  const there = await startApi();
  const { status, json } = await upload(there, `${good}\n\n${spoil(bad)}\n`, '?first_line=101');
  expect([status, await there.countJobs()]).toEqual([400, 0]);
  expect(json.error.message).toContain('line 103');
  expect(json.error.message).toContain(problem);
});

it('writes CSV cells that a spreadsheet leaves as text', async () => {
  const api = await startApi();
  const risky = [
    '=1+1',
    '+1',
    '-1',
    '@SUM(A1)',
    ' =1',
    '007',
    '9007199254740993',
    '1e5',
    '1/2',
    'MAR1',
    '1:30 PM',
    '$5',
    'true',
  ];
  const plain = ['42', 'u-1', 'a,"b"\nc'];
  for (const user_id of [...risky, ...plain]) await api.fail({ user_id });
  const text = await download(api, '?format=csv');
  const [head, ...rows] = text
    .split('\r\n')
    .map((row) =>
      [...row.matchAll(/(?:^|,)(?:"((?:[^"]|"")*)"|([^,]*))/g)].map(
        ([, quoted, bare]) => quoted?.replaceAll('""', '"') ?? bare,
      ),
    );
  const column = (name: string) => rows.slice(0, -1).map((row) => row[head.indexOf(name)]);
  expect(column('user_id')).toEqual([...risky.map((value) => `'${value}`), ...plain]);
  expect(column('payload')).toEqual(await payloadsIn(api));
});

it('reads the database only as fast as the client reads the export, and breaks off at a fault', async () => {
  const { reprise } = await apiWith(range(40).map(() => JSON.stringify('x'.repeat(500_000))));
  const scan = vi.spyOn(reprise[INSIDE].engine.runtime.store, 'scan');
  const response = await createApi(reprise, { adminToken: TOKEN })(
    new Request(`http://localhost${EXPORT}`, { headers }),
  );
  const reader = (response.body as ReadableStream).getReader();
  await reader.read();
  await reprise.dlq.jobs();
  const entriesRead = (await Promise.all(scan.mock.results.map(({ value }) => value)))
    .flat(2)
    .filter((row) => row.payload);
  // That is one page of nine entries, and the next, which is read ahead.
  expect([response.headers.get('reprise-total'), entriesRead.length]).toEqual(['40', 18]);

  const faults: unknown[] = [];
  reprise.on('error', (error) => faults.push(error));
  scan.mockRejectedValue(new Error('The disk has gone'));
  const readOn = async () => {
    while (!(await reader.read()).done);
  };
  await expect(readOn()).rejects.toThrow('The disk has gone');
  expect(faults).toHaveLength(1);
});
