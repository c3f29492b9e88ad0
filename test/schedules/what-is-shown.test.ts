import { expect, it } from 'vitest';
import { Snooze } from '../../src/index.ts';
import { openInstance, refusal } from '../conformance/instance.ts';
import { describeEachStore } from '../support/stores.ts';
import { failingNightly } from './watched.ts';

const HOUR = 3_600_000;

describeEachStore('A schedule', (store) => {
  it('shows how late a run began, and when its retry is due', async () => {
    const { reprise, clock, schedules, worker } = await failingNightly(store);
    clock.skip(Number((await schedules.get('nightly')).nextRunAt) - clock.now() + 23 * HOUR);
    await reprise.drain();
    const [{ lateMs, run }] = (await schedules.history('nightly')).items;
    expect([lateMs, run.status]).toEqual([23 * HOUR, 'retrying']);

    worker.fails = false;
    await reprise.advance('2h');
    expect((await schedules.history('nightly')).items).toMatchObject([
      { attempt: 1, lateMs: null },
      { attempt: 2, lateMs: null, startedAt: run.nextRetryAt, run: { nextRetryAt: null } },
      { attempt: 1, lateMs: 23 * HOUR },
    ]);
  });

  it.each([
    [0, null],
    [2 * HOUR, 2 * HOUR],
  ])('does not count the time that a run has snoozed, when it began %i ms after its tick', async (delay, lateMs) => {
    const { reprise, clock } = await openInstance(store);
    let calls = 0;
    reprise.queue('imports').work(() => {
      if (++calls <= 2) throw new Snooze('1h');
    });
    await reprise.schedule('nightly', { queue: 'imports', cron: '30 2 * * *' });
    const history = async () => (await reprise.schedules.history('nightly')).items;
    clock.skip(Number((await reprise.schedules.get('nightly')).nextRunAt) - clock.now() + delay);
    await reprise.advance('90m');
    expect(await history()).toMatchObject([{ attempt: null, lateMs }]);
    await reprise.advance('1h');
    expect(await history()).toMatchObject([{ attempt: 1, outcome: 'succeeded', lateMs }]);
  });

  it('shows how long a run has been waiting in a paused queue', async () => {
    const { reprise, dlq, clock, schedules } = await failingNightly(store);
    await dlq.pauseQueue('imports');
    await reprise.advance(Number((await schedules.get('nightly')).nextRunAt) - clock.now() + HOUR);
    expect((await schedules.history('nightly')).items).toMatchObject([{ attempt: null, lateMs: HOUR }]);
  });

  it('names a chosen channel that was removed, and keeps it through an edit but cannot gain it', async () => {
    const { reprise, schedules } = await failingNightly(store);
    await schedules.create({ name: 'own', queue: 'imports', cron: '@daily', notify: ['ops'] });
    expect((await schedules.get('own')).removedChannels).toEqual([]);
    await reprise.removeChannel('ops');
    expect(await schedules.update('own', { retries: 1 })).toMatchObject({ notify: ['ops'], removedChannels: ['ops'] });
    await schedules.update('own', { notify: null });
    await expect(schedules.update('own', { notify: ['ops'] })).rejects.toMatchObject(refusal('invalid_input'));
  });

  it('cannot be created with a name that nobody can see', async () => {
    const { reprise } = await openInstance(store);
    for (const name of [' ', '\u00a0\u200b'])
      await expect(reprise.schedules.create({ name, queue: 'mail', cron: '@daily' })).rejects.toThrow('only spaces');
  });
});
