import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { createPanel } from '../../src/http/panel.ts';
import { startApi } from '../support/start-api.ts';
import { tempFolder } from '../support/temp-folder.ts';

const SCRIPT = 'console.log("the panel");\n'.repeat(100);

function startPanel() {
  const outside = tempFolder();
  const folder = join(outside, 'panel');
  mkdirSync(join(folder, 'assets'), { recursive: true });
  writeFileSync(join(folder, 'index.html'), '<head><script src="./assets/main-1a2b.js"></script></head>');
  writeFileSync(join(folder, 'assets/main-1a2b.js'), SCRIPT);
  writeFileSync(join(outside, 'other.txt'), 'not part of the panel');
  symlinkSync(join(outside, 'other.txt'), join(folder, 'assets/link.txt'));
  const panel = createPanel(folder);
  const get = async (path: string, init?: RequestInit) =>
    (await panel(new Request(`http://reprise.test/ops${path}`, init), path || '/')) as Response;
  return { get, panel };
}

test('the page has a strict policy, and is checked for changes at each visit', async () => {
  const { get } = startPanel();
  const { headers } = await get('/');
  expect(Object.fromEntries(headers)).toMatchObject({
    'content-type': 'text/html; charset=utf-8',
    'cache-control': 'no-cache',
    'x-content-type-options': 'nosniff',
    'content-security-policy':
      "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; " +
      "frame-ancestors 'none'; base-uri 'none'; form-action 'self'",
  });
  expect((await get('/', { headers: { 'if-none-match': headers.get('etag') as string } })).status).toBe(304);
  expect((await get('/', { headers: { 'if-none-match': 'W/"older"' } })).status).toBe(200);
});

test('an asset is cached for good, and compressed only for a client that accepts it', async () => {
  const { get } = startPanel();
  const asset = (encodings: string) => get('/assets/main-1a2b.js', { headers: { 'accept-encoding': encodings } });
  const compressed = await asset('br, gzip');
  expect(Object.fromEntries(compressed.headers)).toMatchObject({
    'content-type': 'text/javascript; charset=utf-8',
    'content-encoding': 'gzip',
    'cache-control': 'public, max-age=31536000, immutable',
    vary: 'accept-encoding',
  });
  expect(gunzipSync(await compressed.arrayBuffer()).toString()).toBe(SCRIPT);
  for (const encodings of ['', 'br', 'gzip;q=0']) expect(await (await asset(encodings)).text()).toBe(SCRIPT);
});

test('the base path without its slash is redirected by a relative URL', async () => {
  const { panel } = startPanel();
  const response = await panel(new Request('http://reprise.test/tools/ops?a=1'), '/');
  expect([response?.status, response?.headers.get('location')]).toEqual([302, './ops/?a=1']);
});

test("nothing is served but the panel's own files, and only to a read", async () => {
  const { get } = startPanel();
  for (const path of ['/../other.txt', '/assets/../../other.txt', '/..%2fother.txt', '/assets/link.txt', '/assets'])
    expect([path, await get(path)]).toEqual([path, null]);
  expect(await get('/', { method: 'POST' })).toBeNull();
});

test('without its files, the page says how to get them', async () => {
  const panel = createPanel(join(tempFolder(), 'missing'));
  await expect(panel(new Request('http://reprise.test/'), '/')).rejects.toThrow('npm run build');
});

test('the API serves the built panel without credentials, and nothing else', async () => {
  const { url } = await startApi();
  expect(await (await fetch(url)).text()).toContain('<title>Reprise</title>');
  for (const path of ['/index.js', '/assets/..%2f..%2findex.js', '/v1/admin/queues'])
    expect([path, (await fetch(url + path)).status]).toEqual([path, 401]);
});
