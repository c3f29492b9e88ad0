import { expect, it } from 'vitest';
import { RetryAfter } from '../../src/index.ts';
import { startReceiver } from '../support/receiver.ts';
import { describeEachAddressableStore, describeEachStore } from '../support/stores.ts';
import { failingNightly, runStatuses } from './watched.ts';

const FAILED = 'A run of the schedule nightly failed';

describeEachStore('A failing schedule', (store) => {
  it('makes 4 lines and 1 mail with 3 retries, and still fires next time', async () => {
    const { reprise, schedules, box, worker, dlq } = await failingNightly(store);
    await reprise.advance('170m');
    expect([worker.times.length, box.mails]).toEqual([3, []]);

    await reprise.advance('1h');
    expect(worker.times.map((time) => time.slice(11))).toEqual(['02:30', '02:31', '02:36', '02:51']);
    expect(await schedules.history('nightly')).toMatchObject({
      total: 4,
      items: [4, 3, 2, 1].map((attempt) => ({
        attempt,
        outcome: 'failed',
        step: 'download',
        run: { status: 'failed' },
      })),
    });
    const [entry] = (await dlq.search()).events;
    expect(entry).toMatchObject({ queue: 'imports', reason: 'exhausted', retriesUsed: 3, maxRetries: 3 });
    expect(box.subjects()).toEqual([FAILED]);
    for (const words of ['4 attempts', 'Step: download', 'The share is offline'])
      expect(box.mails[0]?.text).toContain(words);
    expect(box.mails[0]?.text).toContain(`https://ops.example/reprise/#/?queue=imports&status=all&q=${entry?.id}`);

    worker.fails = false;
    await reprise.advance('1d');
    expect(await runStatuses(reprise, 'nightly')).toEqual(['failed', 'succeeded']);
    expect(await schedules.get('nightly')).toMatchObject({ status: 'active', failures: 0 });
    expect(box.subjects()).toEqual([FAILED, 'The schedule nightly has recovered']);
  });
});

describeEachAddressableStore('A failing schedule', (store) => {
  it('mails at once with 0 retries, is suspended by the fifth failed run, and can be resumed', async () => {
    const { reprise, schedules, box, worker } = await failingNightly(store, { retries: 0 });
    await reprise.advance('150m');
    expect(box.subjects()).toEqual([FAILED]);
    await reprise.advance('3d');
    expect(await schedules.get('nightly')).toMatchObject({ status: 'active', failures: 4 });

    await reprise.advance('4d');
    expect(worker.times).toHaveLength(5);
    expect(await schedules.get('nightly')).toMatchObject({ status: 'suspended', nextRunAt: null, nextRuns: [] });
    expect(box.subjects()).toEqual([...Array(5).fill(FAILED), 'The schedule nightly is suspended']);

    await reprise.advance('1h');
    await schedules.resume('nightly');
    await reprise.advance('1d');
    expect(worker.times.slice(5)).toEqual(['2026-03-09T02:30']);
    expect(await schedules.get('nightly')).toMatchObject({ status: 'active', failures: 1 });
  });

  it('counts only failed runs in a row, and never suspends with suspendAfter 0', async () => {
    const { reprise, schedules, worker } = await failingNightly(store, { retries: 0, suspendAfter: 2, notify: [] });
    for (const fails of [true, false, true]) {
      worker.fails = fails;
      await reprise.advance('1d');
    }
    expect(await schedules.get('nightly')).toMatchObject({ status: 'active', failures: 1 });
    await reprise.schedule('nightly', {
      queue: 'imports',
      cron: '30 2 * * *',
      retries: 0,
      suspendAfter: 0,
      notify: [],
    });
    await reprise.advance('6d');
    expect(await schedules.get('nightly')).toMatchObject({ status: 'active', failures: 7 });
    expect((await reprise.notifications.list()).total).toBe(0);
  });

  it('tells nobody of a run that a retry saves', async () => {
    const { reprise, box, worker } = await failingNightly(store);
    await reprise.advance('150m');
    worker.fails = false;
    await reprise.advance('1h');
    expect([await runStatuses(reprise, 'nightly'), box.mails]).toEqual([['succeeded'], []]);
  });

  it('takes a failed replay for no new failure, and a successful one for a recovery', async () => {
    const { reprise, schedules, dlq, box, worker } = await failingNightly(store, { retries: 0, suspendAfter: 1 });
    await reprise.advance('3h');
    const id = (await dlq.search()).events[0]?.id as string;
    await dlq.replay(id);
    await reprise.advance('1m');
    expect([(await schedules.get('nightly')).failures, box.mails.length]).toEqual([1, 2]);

    worker.fails = false;
    await dlq.as('on-call').replay(id);
    await reprise.drain();
    expect(await schedules.get('nightly')).toMatchObject({ status: 'suspended', failures: 0 });
    expect(box.mails[2]?.text).toContain('stays suspended');
    expect((await schedules.history('nightly')).items[0]).toMatchObject({ attempt: 3, replayedBy: 'on-call' });
  });

  it('tells the channels that take the event when it names none, or when those it names are gone', async () => {
    const { reprise, box, engine, another } = await failingNightly(store, { retries: 0, notify: undefined });
    await reprise.advance('3h');
    const other = await another();
    other.reprise.channel('old', { webhook: { url: 'http://127.0.0.1:1' } });
    await other.reprise.schedule('nightly', { queue: 'imports', cron: '30 2 * * *', retries: 0, notify: ['old'] });
    await other.reprise.removeChannel('old');
    await engine.runtime.store.channels.list({ fresh: true });
    await reprise.advance('1d');
    expect(box.subjects()).toEqual([FAILED, FAILED]);
  });

  it('does not let a receiver put its retries off for more than 15 minutes', async () => {
    const { reprise, box } = await failingNightly(store, { queue: 'busy' });
    reprise.queue('busy').work(() => Promise.reject(new RetryAfter('1d')));
    await reprise.advance('195m');
    expect(box.subjects()).toEqual([FAILED]);
  });

  it("does not hide its cause from the news of other jobs' dead letters", async () => {
    const { reprise, box } = await failingNightly(store, { retries: 0, notify: [] });
    await reprise.advance('3h');
    for (const _ of [1, 2]) {
      await reprise.queue('imports').addFailed({}, { message: 'The share is offline', step: 'download' });
      await reprise.advance('2m');
    }
    expect(box.subjects()).toEqual(['2 dead letters in imports']);
  });

  it('that comes and goes makes a dozen messages and then a digest', async () => {
    const { reprise, worker } = await failingNightly(store, { retries: 0, notify: [] });
    const receiver = await startReceiver();
    reprise.channel('hook', { webhook: { url: receiver.url } });
    await reprise.schedule('often', { queue: 'imports', cron: '*/10 * * * * *', retries: 0, notify: ['hook'] });
    for (let tick = 0; tick < 30; tick++) {
      await reprise.advance('10s');
      worker.fails = !worker.fails;
    }
    await reprise.schedules.pause('often');
    await reprise.advance('5m');
    expect(receiver.requests.slice(12).map(({ body }) => JSON.parse(String(body)).data.title)).toEqual([
      'A run of the schedule often failed, and 8 more like it',
      'The schedule often has recovered',
    ]);
  });

  it('is not suspended once it has been deleted, and leaves no history to one of the same name', async () => {
    const { reprise, schedules, box } = await failingNightly(store, { suspendAfter: 1 });
    await reprise.advance('150m');
    await reprise.unschedule('nightly');
    await reprise.advance('1h');
    expect(box.mails.map(({ text }) => text)).toEqual([expect.stringContaining('has been removed')]);
    expect(await schedules.create({ name: 'nightly', queue: 'imports', cron: '@daily' })).toMatchObject({
      failures: 0,
      recentRuns: [],
    });
    await reprise.schedule('nightly', { queue: 'imports', cron: '@daily' });
    expect((await reprise.dlq.audit({ actor: 'reprise' })).items).toMatchObject([{ action: 'update_schedule' }]);
  });

  it('counts a run that kills its worker as failed', async () => {
    const { reprise, schedules, box, engine, clock, another } = await failingNightly(store);
    await schedules.run('nightly');
    const { worker } = await another();
    for (let crash = 0; crash < 4; crash++) {
      await worker.claim('imports', 1, crash > 1);
      clock.skip('1m');
      await engine.recoverLeases();
    }
    await reprise.drain();
    expect(box.mails.map(({ text }) => text)).toEqual([expect.stringContaining('The worker died')]);
  });
});
