import { setTimeout as sleep } from 'node:timers/promises';
import type { JobsOptions } from 'bullmq';
import { describe, expect, it, onTestFinished } from 'vitest';
import type { QueueOptions } from '../../src/index.ts';
import { CANARY, repriseWith, serveBridge } from '../support/bridged-server.ts';
import { BULLMQ_PACKAGES, declareBullmqApp, REDIS_PASSWORD, redisProgram } from '../support/bullmq.ts';
import { startFaultyProxy } from '../support/faulty-proxy.ts';
import { historyOf, numbers, openFresh, openReprise, waitForCounts, waitForJob } from '../support/live-reprise.ts';
import { databaseBytes, folderWithConfig, runServe } from '../support/server-process.ts';
import { describeEachAddressableStore, sqlite, type TestStore } from '../support/stores.ts';
import { waitFor } from '../support/wait-for.ts';

const SIZE = Number(process.env.TEST_INCIDENT_SIZE ?? 300);
const PATIENCE_MS = 30_000 + 5 * SIZE;
const env = { REPRISE_ADMIN_TOKEN: 'the-token-of-an-administrator-for-tests' };

type App = Awaited<ReturnType<typeof declareBullmqApp>>;

async function failJobs({ queue }: App, count: number) {
  await queue.addBulk(numbers(count).map((image) => ({ name: image % 3 === 0 ? 'crop' : 'scale', data: { image } })));
  await waitFor(async () => expect(await queue.getFailedCount()).toBe(count), PATIENCE_MS);
}

/** A bridge in this process, with the entry of one failed job, whose id in BullMQ is `a`. */
async function openWithEntry(
  jobOptions: JobsOptions = {},
  options: QueueOptions = {},
  store: TestStore<string> = sqlite,
) {
  const app = await declareBullmqApp(6, jobOptions);
  const { reprise, database } = await openFresh(store);
  reprise.queue('resize', { bullmq: app.bullmq, ...options });
  await app.queue.add('scale', { width: 1 }, { jobId: 'a' });
  await waitForCounts(reprise, { pending: 1, total: 1 });
  const [{ id }] = (await reprise.dlq.search()).events;
  return { app, reprise, database, id };
}

describe.skipIf(!redisProgram)('BullMQ', () => {
  describeEachAddressableStore('A bridge', (store) => {
    it.each([5, 6] as const)(
      'takes in an incident of version %i, halts a canary, and reaches the fixed worker byte for byte',
      { timeout: 3 * PATIENCE_MS },
      async (version) => {
        const app = await declareBullmqApp(version);
        await failJobs(app, SIZE);
        // A producer in another language writes JSON that JavaScript would change.
        await app.redis.hset('bull:resize:1', 'data', '{ "big": 9007199254740993, "text": "\\u00e9 é" }');
        const readData = () => Promise.all(numbers(SIZE).map((n) => app.redis.hget(`bull:resize:${n + 1}`, 'data')));
        const data = await readData();
        const { database } = await store.create();
        const command = repriseWith(BULLMQ_PACKAGES[version]);
        const server = await serveBridge({ bullmq: app.bullmq }, { database, command, patienceMs: PATIENCE_MS });
        const { waitForReply, read } = server;
        await waitForReply('dlq/stats', { pending: SIZE });
        expect((await server.cli.json('dlq causes')).items).toMatchObject([
          { pattern: 'The disk is full', count: Math.floor((2 * SIZE) / 3) },
          { pattern: expect.stringMatching(/^No size for image /), count: Math.ceil(SIZE / 3) },
        ]);

        await app.stopConsumer();
        const first = await server.replayAll();
        await waitForReply('queues/bridged', { bridge: { settling: CANARY } });
        await sleep(600);
        expect([(await read('dlq/stats')).resolved, await app.queue.getWaitingCount()]).toEqual([0, CANARY]);
        await app.startConsumer();
        await waitForReply(first, { status: 'halted', left: 0 });
        await waitForReply('dlq/stats', { pending: SIZE, total: SIZE });
        expect(app.failures).toBe(SIZE + CANARY);

        app.isBroken = false;
        await waitForReply(await server.replayAll(), { status: 'finished', left: 0 });
        await waitForReply('dlq/stats', { resolved: SIZE, total: SIZE });
        expect(app.handled.map(({ id }) => Number(id) - 1).sort((a, b) => a - b)).toEqual(numbers(SIZE));
        expect(await readData()).toEqual(data);
        expect(await app.queue.getFailedCount()).toBe(0);
      },
    );

    it('does not copy an erased job again, although Redis still has it', async () => {
      const { app, reprise, database, id } = await openWithEntry({}, {}, store);
      await reprise.dlq.erase({ filter: { ids: [id] }, confirmCount: 1 });
      await reprise.close();
      const restarted = await openReprise(database);
      restarted.queue('resize', { bullmq: app.bullmq });
      await app.queue.add('scale', { width: 2 }, { jobId: 'b' });
      await waitFor(async () => expect((await restarted.dlq.search({ where: ['width=2'] })).total).toBe(1));
      expect([await app.queue.getFailedCount(), (await restarted.dlq.search()).total]).toEqual([2, 1]);
    });

    it('loses and doubles nothing when it is killed in the middle of copying', async () => {
      const app = await declareBullmqApp();
      await failJobs(app, 700);
      const proxy = await startFaultyProxy(app.port);
      onTestFinished(() => proxy.close());
      const bridged = { bullmq: { ...app.bullmq, url: app.urlOf(proxy.port) } };
      const setup = { database: (await store.create()).database, env };
      const [last] = await app.redis.zrevrange('bull:resize:failed', 0, 0);
      const cut = proxy.blackOutAt(`bull:resize:${last}\r`);
      const first = await serveBridge(bridged, setup);
      await cut;
      expect(await first.read('dlq/stats')).toMatchObject({ total: 500 });
      await first.stop('SIGKILL');

      proxy.restore();
      const { waitForReply } = await serveBridge(bridged, setup);
      await waitForReply('dlq/stats', { pending: 700, total: 700 });
    });

    it('does not copy a removed entry again, even after a restart', async () => {
      const { app, reprise, database, id } = await openWithEntry({}, {}, store);
      await reprise.dlq.remove(id);
      await reprise.close();
      const next = await openReprise(database);
      next.queue('resize', { bullmq: app.bullmq });
      await app.queue.add('scale', { width: 2 });
      await waitFor(async () => {
        const { events } = await next.dlq.search();
        expect(await Promise.all(events.map(({ id }) => next.job(id)))).toMatchObject([{ payload: { width: 2 } }]);
      });
      expect(await app.queue.getFailedCount()).toBe(2);
    });
  });

  it('holds only its own queue while Redis is down or refuses the password, and recovers', async () => {
    const app = await declareBullmqApp();
    let proxy = await startFaultyProxy(app.port);
    onTestFinished(() => proxy.close());
    await app.redis.acl('SETUSER', 'bridge', 'on', `>${REDIS_PASSWORD}`, '~bull:resize:*', '+@all');
    const url = app.urlOf(proxy.port).replace('//', '//bridge');
    await failJobs(app, 1);
    const server = await serveBridge({ bullmq: { ...app.bullmq, url } });
    const { waitForReply } = server;
    await waitForReply('dlq/stats', { pending: 1 });
    const [{ id }] = (await server.read('dlq')).events;

    await proxy.close();
    await waitForReply('queues/bridged', { bridge: { error: expect.stringContaining('ECONNREFUSED') } });
    await server.post(`/v1/admin/dlq/${id}/replay`);
    await server.expectOtherQueueToWork();
    await app.redis.acl('SETUSER', 'bridge', 'off');
    proxy = await startFaultyProxy(app.port, proxy.port);
    const bridge = { error: expect.stringContaining('WRONGPASS') };
    await waitForReply('queues/bridged', { bridge, held: { reason: 'bridge' } });

    app.isBroken = false;
    await app.redis.acl('SETUSER', 'bridge', 'on');
    await waitForReply('queues/bridged', { counts: { resolved: 1 }, bridge: { error: null } });
    expect((await server.read(`dlq/${id}`)).attempts).toBe(2);
    await waitFor(() => expect(server.alerts().join()).toMatch(/is down.*is working again/));
    expect(databaseBytes(server.folder) + server.output.stderr).not.toMatch(/of(@|%40)redis/);
  });

  it('retries the same job with an edit, and sees it succeed although BullMQ then deletes it', async () => {
    const { app, reprise, id } = await openWithEntry({ removeOnComplete: true });
    app.isBroken = false;
    await reprise.dlq.replay(id, { payload: { width: 2 } });
    const { history } = await waitForJob(reprise, id, { status: 'resolved' });
    expect(history.at(-1)?.presumed).toBeFalsy();
    expect(app.handled).toMatchObject([{ id: 'a', name: 'scale', data: { width: 2 } }]);
  });

  it('counts the attempts of a job that keeps failing', async () => {
    const { app, reprise, id } = await openWithEntry({ attempts: 2 }, { retry: { delays: [1, 1] } });
    await waitForJob(reprise, id, { history: historyOf('failed', 'failed', 'failed') });
    expect(app.failures).toBe(4);
  });

  it('fails the replay of a job that was removed, and leaves alone a later job with its id', async () => {
    const { app, reprise, id } = await openWithEntry();
    // By then the polls have found the failed set unchanged, and its size will stay the same.
    await sleep(500);
    await app.queue.remove('a');
    await app.queue.add('scale', { width: 3 }, { jobId: 'a' });
    await waitForCounts(reprise, { pending: 2 });
    await reprise.dlq.replay(id);
    await waitForJob(reprise, id, { status: 'pending', attempts: 2 });
    expect(JSON.stringify(await reprise.job(id))).toContain('has been removed from BullMQ');
    expect(app.failures).toBe(2);
  });

  it('does not take a job that is removed while it waits for a success', async () => {
    const { app, reprise, id } = await openWithEntry();
    await app.stopConsumer();
    await reprise.dlq.replay(id);
    await waitForJob(reprise, id, { settling: true });
    await app.queue.remove('a');
    await waitForJob(reprise, id, { status: 'pending', history: historyOf('failed', 'failed') });
  });

  it.each([
    ['the queue is paused', ({ queue }: App) => queue.pause(), ({ queue }: App) => queue.resume()],
    [
      'Redis takes no writes',
      ({ redis }: App) => redis.config('SET', 'min-replicas-to-write', 1),
      ({ redis }: App) => redis.config('SET', 'min-replicas-to-write', 0),
    ],
  ])('keeps a replay waiting while %s', async (_, block, unblock) => {
    const { app, reprise, id } = await openWithEntry();
    await app.stopConsumer();
    await block(app);
    await reprise.dlq.replay(id);
    await sleep(500);
    expect(await app.queue.getFailedCount()).toBe(1);
    await unblock(app);
    app.isBroken = false;
    await app.startConsumer();
    await waitForJob(reprise, id, { status: 'resolved', attempts: 2 });
  });

  it('says so if Redis has no such queue', async () => {
    const { bullmq } = await declareBullmqApp();
    const { waitForReply } = await serveBridge({ bullmq: { ...bullmq, queue: 'rezise' } });
    await waitForReply('queues/bridged', {
      bridge: { error: expect.stringContaining('no BullMQ queue named "rezise"') },
    });
  });
});

it.each([
  [{ url: 'redis://127.0.0.1:9', queue: 'a' }, { bullmq: null }, 'npm install bullmq ioredis'],
  [{ url: 'redis://127.0.0.1:9', queue: 'bull:a' }, {}, 'has no colon'],
  [{ url: '127.0.0.1:9', queue: 'a' }, {}, 'must be a redis:// or rediss:// URL'],
])('says at start-up what is wrong with the BullMQ bridge %j and %j', async (bullmq, packages, message) => {
  const folder = folderWithConfig(JSON.stringify({ queues: { resize: { bullmq } } }));
  const { exited, output } = runServe(folder, {}, [], repriseWith(packages));
  expect([await exited, output.stderr]).toEqual([1, expect.stringContaining(message)]);
});
