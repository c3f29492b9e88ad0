import { describe, expect, it } from 'vitest';
import { HOUR, range } from '../conformance/instance.ts';
import { startReceiver } from '../support/receiver.ts';
import { waitFor } from '../support/wait-for.ts';
import { useWorkerd } from './deploy.ts';

const deploy = useWorkerd();

const numbered = (count: number) => range(count).map((number) => ({ number }));
const named = <Value>(count: number, of: (name: string) => Value) =>
  Object.fromEntries(range(count).map((number) => [`n${number}`, of(`n${number}`)]));

describe('a scheduled run on D1', () => {
  it('sets up an empty database, and then costs little while nothing is due', async () => {
    const { run } = await deploy();
    await run();
    const idle = await run();
    expect(idle.queries).toBeLessThanOrEqual(10);
    expect(idle.rowsWritten).toBeLessThanOrEqual(5);
  });

  it('uses every subrequest on a backlog, records each, and serves the other queue too', async () => {
    const { url, requests } = await startReceiver();
    const webhook = { url };
    const { add, run, counts, change } = await deploy({ queues: { big: { webhook }, small: { webhook } } });
    await add('big', numbered(10_000));
    await add('small', numbered(3));
    expect((await run()).subrequests).toBe(50);
    expect(await counts('small')).toMatchObject({ succeeded: 3 });
    expect(await counts('big')).toMatchObject({ succeeded: 47, running: 0, queued: 9953 });

    await change({ plan: 'paid', limits: { jobs: 150 } });
    await run();
    expect(await counts('big')).toMatchObject({ succeeded: 197, running: 0 });
    expect(requests).toHaveLength(200);
  });

  it('starves none of many failing queues, and records every attempt', async () => {
    const { url, requests } = await startReceiver((response) => response.writeHead(500).end());
    const queues = named(20, (name) => ({ webhook: { url: `${url}/${name}` }, retry: { every: '1d' } }));
    const { add, run, api } = await deploy({ queues });
    for (const name of Object.keys(queues)) await add(name, numbered(30));
    for (let count = 0; count < 5; count++) await run();
    expect(new Set(requests.map(({ path }) => path)).size).toBe(20);
    expect((await api.get('/v1/admin/dlq?status=retrying')).json.total).toBe(requests.length);
  });

  it('uses no attempt of a handler that is refused a subrequest, and fails one that could never have enough', async () => {
    const { url } = await startReceiver((response, { path }) => response.writeHead(path === '/bad' ? 500 : 200).end());
    const retry = { maxRetries: 0 };
    const { add, run, counts } = await deploy({
      queues: { chatty: { calls: Array(6).fill(url), retry }, endless: { calls: Array(51).fill(url), retry } },
    });
    // The first stops after one call, so the others are expected to make one each.
    await add('chatty', [{ path: 'bad' }, ...numbered(14)]);
    expect((await run()).subrequests).toBe(50);
    for (let count = 0; count < 2; count++) await run();
    expect(await counts('chatty')).toMatchObject({ succeeded: 14, pending: 1 });
    await add('endless', [{}]);
    await run();
    expect(await counts('endless')).toMatchObject({ pending: 1 });
  });

  it('stays for the turns of a rate limit', async () => {
    const { url } = await startReceiver();
    const rateLimit = { max: 40, per: '1s' };
    const { add, run, counts } = await deploy({ queues: { orders: { webhook: { url }, rateLimit } } });
    await add('orders', numbered(100));
    const { subrequests } = await run();
    expect(subrequests).toBeGreaterThanOrEqual(10);
    expect(await counts('orders')).toMatchObject({ succeeded: subrequests, running: 0 });
  });

  it('fires and runs many schedules, and drops those that are no longer declared', async () => {
    const schedules = named(120, () => ({ queue: 'reports', cron: '0 0 1 1 *' }));
    const { run, counts, change, api } = await deploy({ queues: { reports: { calls: [] } }, schedules });
    await run();
    await run(366 * 24 * HOUR);
    for (let count = 0; count < 3; count++) await run();
    expect(await counts('reports')).toMatchObject({ succeeded: 120, queued: 0 });
    await change({ schedules: { n1: schedules.n1 } });
    expect((await api.get('/v1/admin/schedules')).json.total).toBe(1);
  });

  it('ticks again after a clock that was a day fast is corrected, and not twice after a small step', async () => {
    const schedules = { hourly: { queue: 'reports', cron: '@hourly' } };
    const { run, counts, now } = await deploy({ queues: { reports: { calls: [] } }, schedules });
    await run(HOUR - (now() % HOUR) + 60_000);
    const totals: number[] = [];
    for (const stepMs of [24 * HOUR, -24 * HOUR, HOUR, -300_000, 300_000]) {
      await run(stepMs);
      totals.push((await counts('reports')).succeeded);
    }
    expect(totals.map((total) => total - (totals[0] as number))).toEqual([0, 0, 1, 1, 1]);
  });

  it('counts as a worker between runs, and tells of dead letters but not of a wait for the cron', async () => {
    const { url, requests } = await startReceiver((response, { path }) =>
      response.writeHead(path === '/ops' ? 200 : 400).end(),
    );
    const { add, run, api, change, now } = await deploy({
      queues: { orders: { webhook: { url }, overdueAfter: '1m' } },
      channels: { ops: { webhook: { url: `${url}/ops` } } },
    });
    const workers = async () => (await api.get('/v1/admin/queues/orders')).json.workers;
    const wait = (ms: number) => change({ aheadMs: now() - Date.now() + ms });
    expect(await workers()).toBe(0);
    await run();
    await add('orders', [{}]);
    await wait(240_000);
    expect((await api.get('/v1/admin/queues/orders')).json).toMatchObject({ workers: 1, held: null });
    await run();
    await run();
    const { items } = (await api.get('/v1/admin/notifications')).json;
    expect(items.map(({ event }) => event)).toEqual(['dead_letters']);
    expect(requests.map(({ path }) => path)).toEqual(['/', '/ops']);
    await wait(HOUR);
    expect(await workers()).toBe(0);
  });

  it('tells of a backlog that it cannot clear', async () => {
    const { url, requests } = await startReceiver();
    const { add, run } = await deploy({
      queues: { orders: { webhook: { url }, overdueAfter: '1m' } },
      channels: { ops: { webhook: { url: `${url}/ops` } } },
    });
    await add('orders', numbered(500));
    for (let count = 0; count < 3; count++) await run();
    expect(requests.filter(({ path }) => path === '/ops').map(({ body }) => body.toString())).toEqual([
      expect.stringContaining('overdue'),
    ]);
  });

  it('shares the work with a run that overlaps it', async () => {
    const held: (() => void)[] = [];
    const receiver = await startReceiver((response) => held.push(() => response.end()));
    const { add, trigger, counts } = await deploy({ queues: { orders: { webhook: { url: receiver.url } } } });
    await add('orders', numbered(60));
    const runs = [trigger(), trigger()];
    // More than one run has connections for.
    await waitFor(() => expect(held.length).toBeGreaterThan(6));
    receiver.answer = (response) => response.end();
    for (const answer of held) answer();
    expect(await Promise.all(runs)).toEqual(['ok', 'ok']);
    expect(await counts('orders')).toMatchObject({ succeeded: 60 });
    expect(receiver.requests).toHaveLength(60);
  });

  it('loses nothing, and blames no job, wherever the platform ends it', async () => {
    const { url } = await startReceiver();
    const { add, run, change, counts } = await deploy({ queues: { orders: { webhook: { url }, concurrency: 5 } } });
    await add('orders', numbered(60));
    for (let killAt = 4; killAt <= 14; killAt++) {
      await change({ killAt });
      await run(undefined, 'exception');
    }
    await change({ killAt: undefined });
    for (let count = 0; count < 4; count++) await run();
    expect(await counts('orders')).toMatchObject({ succeeded: 60 });
  });

  it('dead-letters only the job that kills its runs', async () => {
    const { url } = await startReceiver();
    const queues = { orders: { webhook: { url } }, risky: { calls: [url] } };
    const { add, run, trigger, change, counts, api, now } = await deploy({ queues, killAt: '/kill' });
    await add('orders', numbered(5));
    const [killer] = await add('risky', [{ path: 'kill' }, {}]);
    for (let count = 0; count < 7; count++) {
      await change({ aheadMs: now() - Date.now() + 300_000 });
      await trigger();
    }
    await run();
    expect((await api.get(`/v1/admin/dlq/${killer}`)).json).toMatchObject({ reason: 'crash_loop', attempts: 4 });
    expect(await counts('orders')).toMatchObject({ succeeded: 5 });
    expect(await counts('risky')).toMatchObject({ succeeded: 1 });
  });

  it('times out a job that takes all of the run, and goes on to those behind it', async () => {
    const { url } = await startReceiver((response, { body }) => body.includes('number') && response.end());
    const queues = { slow: { webhook: { url }, concurrency: 1, retry: { every: '1d' } } };
    const { add, run, api, change, counts } = await deploy({ queues });
    const [id] = await add('slow', [{}, ...numbered(2)]);
    // On a busy machine, the job may start too late in a short run to have had its time.
    for (let time = 1000; (await counts('slow')).retrying === 0; time *= 2) {
      await change({ limits: { time } });
      await run();
    }
    expect((await api.get(`/v1/admin/dlq/${id}`)).json).toMatchObject({ error_code: 'timeout', attempts: 1 });
    await change({ limits: {} });
    await run();
    expect(await counts('slow')).toMatchObject({ succeeded: 2 });
  });

  it('aborts a running job that an operator discards', async () => {
    const { url, requests } = await startReceiver(() => {});
    const { add, trigger, api } = await deploy({ queues: { slow: { webhook: { url }, timeout: '10m' } } });
    const [id] = await add('slow', [{}]);
    const running = trigger();
    await waitFor(() => expect(requests).toHaveLength(1));
    await api.post(`/v1/admin/dlq/${id}/discard`);
    expect(await running).toBe('ok');
    expect((await api.get(`/v1/admin/dlq/${id}`)).json).toMatchObject({ history: [{ outcome: 'aborted' }] });
  });

  it('gives a bulk replay its share of a backlog', async () => {
    let status = 400;
    const { url } = await startReceiver((response) => response.writeHead(status).end());
    const { add, run, api, counts } = await deploy({ queues: { orders: { webhook: { url } } } });
    await add('orders', numbered(4));
    await run();
    status = 200;
    await add('orders', numbered(500));
    expect((await api.post('/v1/admin/dlq/replay-matching', { confirm_count: 4 })).status).toBeLessThan(300);
    for (let count = 0; count < 2; count++) await run();
    expect(await counts('orders')).toMatchObject({ resolved: 4 });
  });

  it('uses no retry for a probe that fails', async () => {
    const { url, requests } = await startReceiver((response) => response.writeHead(503).end());
    const { add, run, counts } = await deploy({ queues: { orders: { webhook: { url }, retry: { delays: ['1s'] } } } });
    await add('orders', numbered(12));
    for (let count = 0; count < 4; count++) await run();
    expect(requests.length).toBeGreaterThanOrEqual(15);
    expect(await counts('orders')).toMatchObject({ retrying: 12, pending: 0 });
  });
});
