import { readdirSync, readFileSync } from 'node:fs';
import { constants, gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { range } from '../conformance/instance.ts';
import { apiClient } from '../support/api-client.ts';
import { startReceiver } from '../support/receiver.ts';
import { useWorkerd, WRITE_KEY } from './deploy.ts';

const deploy = useWorkerd();

function statusOf(pid: string) {
  try {
    return readFileSync(`/proc/${pid}/status`, 'utf8');
  } catch {
    return '';
  }
}

/** The most memory that this process's workerd has ever held, in megabytes. */
function peakMegabytes() {
  const status = readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .map(statusOf)
    .findLast((text) => text.startsWith('Name:\tworkerd') && text.includes(`\nPPid:\t${process.pid}\n`));
  return Number(/VmHWM:\s*(\d+)/.exec(status ?? '')?.[1]) / 1024;
}

describe('a request to a Worker on D1', () => {
  it('stores a payload that escaping would take past the limit of a row, and refuses one that is past it', async () => {
    const { url, requests } = await startReceiver();
    const { api, run } = await deploy({ queues: { files: { webhook: { url }, maxPayloadBytes: 4_000_000 } } });
    const payload = JSON.stringify('"\\'.repeat(450_000));
    expect((await api.post('/v1/queues/files/jobs', payload)).status).toBe(202);
    await run();
    expect(requests.map(({ body }) => body.toString() === payload)).toEqual([true]);
    const refused = await api.post('/v1/queues/files/jobs', JSON.stringify('é'.repeat(1_000_000)));
    expect([refused.status, refused.json.error.message]).toEqual([413, expect.stringContaining('D1 stores')]);
  });

  it('fans a gzipped batch of events out to many queues', async () => {
    const webhook = { url: (await startReceiver()).url };
    const queues = Object.fromEntries(range(50).map((number) => [`q${number}`, { webhook }]));
    const pipelines = { shop: { writeKey: WRITE_KEY, destinations: Object.keys(queues) } };
    const { url, counts } = await deploy({ queues, pipelines });
    const batch = [...range(10).map((number) => ({ type: 'track', event: 'Seen', userId: `u${number}` })), 'junk'];
    const post = (text: string) =>
      apiClient(url, null).post('/v1/batch', gzipSync(text), { 'content-encoding': 'gzip' });
    expect((await post(' '.repeat(2_000_000))).status).toBe(413);
    expect((await post(JSON.stringify({ writeKey: WRITE_KEY, batch }))).status).toBe(200);
    expect(await counts('q49')).toMatchObject({ queued: 10 });
  });

  it.runIf(process.platform === 'linux')('unpacks no more of a gzipped body than it reads', async () => {
    const { url } = await deploy({
      queues: { a: {} },
      pipelines: { shop: { writeKey: WRITE_KEY, destinations: ['a'] } },
    });
    const post = (megabytes: number) =>
      apiClient(url, null).post(
        '/v1/batch',
        gzipSync(Buffer.alloc(megabytes * 2 ** 20, ' '), { strategy: constants.Z_RLE }),
        {
          'content-encoding': 'gzip',
        },
      );
    expect((await post(2)).status).toBe(413);
    const before = peakMegabytes();
    expect((await post(300)).status).toBe(413);
    expect(peakMegabytes() - before).toBeLessThan(150);
  });

  it('gives its refusal to a client that is still sending, and not a reset', async () => {
    const { url, api } = await deploy({ queues: { orders: {} } });
    const body = Buffer.alloc(900_000, '[');
    for (const _ of range(15)) {
      expect((await api.post('/v1/queues/orders/jobs', body)).status).toBe(400);
      expect((await apiClient(url, null).post('/v1/queues/orders/jobs', body)).status).toBe(401);
    }
  });

  it('refuses an export that would break off, and audits it as refused', async () => {
    const { api, addDeadLetters } = await deploy({ queues: { orders: {} } });
    await addDeadLetters('orders', 22_000);
    expect((await api.get('/v1/admin/dlq/export')).status).toBe(413);
    const [latest] = (await api.get('/v1/admin/audit?action=export')).json.items;
    expect(latest).toMatchObject({ outcome: 'refused', count: 22_000, message: expect.stringContaining('D1 queries') });
  });

  it('leaves the rest of a large action to later runs, which also deliver and send a replay', async () => {
    const total = 6000;
    const { url, requests } = await startReceiver();
    const { api, add, run, addDeadLetters, counts } = await deploy({ queues: { orders: { webhook: { url } } } });
    await addDeadLetters('orders', total);
    const request = { filter: { queue: 'orders' }, confirm_count: total };
    const { json } = await api.post('/v1/admin/dlq/replay-matching', request);
    expect(json).toMatchObject({ matched: total, queued: total, remaining: 0 });
    expect(json.applying).toBeGreaterThan(0);
    const { paths } = (await api.get('/openapi.json')).json;
    expect(JSON.stringify(paths['/v1/admin/dlq/replay-matching'])).toContain('"applying":');
    expect(await counts('orders')).toMatchObject({ pending: json.applying });

    await add('orders', [{}]);
    while ((await counts('orders')).pending > 0) expect((await run()).subrequests).toBeGreaterThanOrEqual(20);
    expect(await counts('orders')).toMatchObject({ succeeded: 1, resolved: requests.length - 1 });

    const cancelled = await api.post(`/v1/admin/replays/${json.replay_id}/cancel`);
    expect(cancelled).toMatchObject({ status: 200, json: { status: 'cancelled' } });
    expect(cancelled.json.left).toBeGreaterThan(0);
    while ((await counts('orders')).retrying > 0) expect((await run()).subrequests).toBe(0);
    expect(await counts('orders')).toMatchObject({ pending: total - (requests.length - 1) });
  });
});
