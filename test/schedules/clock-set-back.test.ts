import { join } from 'node:path';
import sql from 'sql-template-tag';
import { expect, it } from 'vitest';
import { declareFile, writeFileHeartbeat } from '../../src/server/declare-file.ts';
import { readSettings } from '../../src/server/settings.ts';
import { HOUR, type Instance, MINUTE, openInstance } from '../conformance/instance.ts';
import { startReceiver } from '../support/receiver.ts';
import { folderWithConfig } from '../support/server-process.ts';
import { describeEachAddressableStore, describeEachStore, type TestStore } from '../support/stores.ts';
import { runStatuses, serveImports } from './watched.ts';

const DAY = 24 * HOUR;

/** An instance with a schedule `s`, on a clock that can be set back. */
async function openSchedule(store: TestStore, cron: string, { fastMs = 0 } = {}) {
  const instance = await openInstance(store);
  const worker = serveImports(instance);
  instance.clock.skip(fastMs);
  const declare = ({ reprise }: Instance) => reprise.schedule('s', { queue: 'imports', cron });
  await declare(instance);
  return { ...instance, worker, declare, schedules: instance.reprise.schedules };
}

/** Gives the times of the runs that follow. */
async function runsAfter({ reprise, worker }: Awaited<ReturnType<typeof openSchedule>>, ms: number) {
  worker.times.length = 0;
  await reprise.advance(ms);
  return worker.times.map((time) => time.slice(5));
}

describeEachStore('After a clock that was a day fast is corrected, a schedule', (store) => {
  it('ticks again at once', async () => {
    const instance = await openSchedule(store, '* * * * *');
    instance.clock.skip(DAY);
    await instance.reprise.advance('1m');
    instance.clock.setBack(DAY);
    expect(await runsAfter(instance, 2 * MINUTE)).toEqual(['03-01T00:02', '03-01T00:03']);
  });
});

describeEachAddressableStore('After a clock that was a day fast is corrected, a schedule', (store) => {
  it.each([
    ['0 * * * *', ['03-01T01:00', '03-01T02:00', '03-01T03:00']],
    ['30 0 * * *', ['03-01T00:30']],
  ])('of %s ticks again after a restart', async (cron, expected) => {
    const first = await openSchedule(store, cron);
    first.clock.skip(DAY);
    await first.reprise.drain();
    await first.reprise.close();
    first.clock.setBack(DAY);
    const second = await first.another();
    await first.declare(second);
    expect(await runsAfter({ ...first, ...second, worker: serveImports(second) }, 3 * HOUR)).toEqual(expected);
  });

  it('ticks again if the version that stored it kept no record of the clock', async () => {
    const instance = await openSchedule(store, '0 * * * *');
    instance.clock.skip(DAY);
    await instance.reprise.drain();
    await instance.engine.runtime.store.write([{ sql: sql`delete from reprise_settings where name like 'schedule%'` }]);
    instance.clock.setBack(DAY);
    await instance.declare(instance);
    expect(await runsAfter(instance, HOUR)).toEqual(['03-01T01:00']);
  });

  it.each(['created', 'resumed'])('that was %s meanwhile has its first tick on time', async (how) => {
    const instance = await openSchedule(store, '30 0 * * SUN', { fastMs: how === 'created' ? DAY : 0 });
    if (how === 'resumed') {
      await instance.reprise.drain();
      await instance.schedules.pause('s');
      instance.clock.skip(DAY);
      await instance.schedules.resume('s');
    }
    instance.clock.setBack(DAY);
    expect(await runsAfter(instance, HOUR)).toEqual(['03-01T00:30']);
  });

  it.each([
    ['queued', '03-01T00:00'],
    ['retrying', '03-01T00:01'],
  ])('is not held up by a run that was %s', async (status, time) => {
    const instance = await openSchedule(store, '0 * * * *');
    const { reprise, clock, worker, engine } = instance;
    await reprise.drain();
    worker.fails = true;
    clock.skip(DAY);
    await (status === 'queued' ? engine.scheduler.fire() : reprise.drain());
    expect(await runStatuses(reprise, 's')).toEqual([status]);
    worker.fails = false;
    clock.setBack(DAY);
    expect(await runsAfter(instance, HOUR)).toEqual([time, '03-01T01:00']);
  });

  it('has one job for each tick among three processes', async () => {
    const first = await openSchedule(store, '* * * * *');
    const all = [first, await first.another(), await first.another()];
    const fire = () => Promise.all(all.map(({ engine }) => engine.scheduler.fire()));
    first.clock.skip(DAY);
    await first.reprise.drain();
    first.clock.setBack(DAY);
    await fire();
    first.clock.skip('1m');
    await fire();
    expect(await runStatuses(first.reprise, 's')).toEqual(['succeeded', 'queued']);
  });

  it('that no running server has in its file is removed, and so is a channel', async () => {
    const app = await openInstance(store);
    const settingsOf = (yaml: string) => readSettings({ config: join(folderWithConfig(yaml), 'reprise.yaml') }, {});
    const [empty, stopped] = [settingsOf('{}'), await app.another()];
    app.clock.skip(DAY);
    await declareFile(
      stopped.reprise,
      settingsOf(`
queues: { imports: }
channels: { ops: { slack: { url: "http://127.0.0.1:1" }, events: [] } }
schedules: { a: { queue: imports, cron: "@hourly" } }`),
    );
    app.clock.setBack(DAY);
    const totals = async () => {
      await writeFileHeartbeat(app.reprise, empty);
      return [(await app.reprise.schedules.list()).total, (await app.reprise.notifications.channels()).total];
    };
    expect(await totals()).toEqual([1, 1]);
    app.clock.skip('2m');
    expect(await totals()).toEqual([0, 0]);
  });

  it('has its alerts sent at once, however many went out before', async () => {
    const { reprise, clock, worker } = await openSchedule(store, '@yearly', { fastMs: DAY });
    const { url, requests } = await startReceiver();
    reprise.channel('hook', { webhook: { url } });
    await reprise.schedule('s', { queue: 'imports', cron: '@yearly', retries: 0, suspendAfter: 0 });
    worker.fails = true;
    for (let run = 1; run <= 13; run++) {
      if (run === 13) clock.setBack(DAY);
      await reprise.schedules.run('s');
      await reprise.drain();
    }
    expect(requests).toHaveLength(13);
  });
});

describeEachAddressableStore('A small step back of the clock runs no tick twice', (store) => {
  it.each([
    ['* * * * *', 2 * MINUTE + 1000, 5000, '03-01T00:03'],
    ['* * * * *', 10 * MINUTE, 8 * MINUTE, '03-01T00:11'],
    ['*/20 * * * *', 2 * HOUR, HOUR, '03-01T02:20'],
    ['30 5 * * *', 6 * HOUR, 5 * HOUR, '03-02T05:30'],
    ['0 0 2 * *', DAY + HOUR, DAY, '04-02T00:00'],
  ])('for %s, after %i ms and back by %i', async (cron, afterMs, backMs, next) => {
    const instance = await openSchedule(store, cron);
    await instance.reprise.advance(afterMs);
    instance.clock.setBack(backMs);
    expect(await runsAfter(instance, Date.parse(`2026-${next}Z`) - instance.clock.now())).toEqual([next]);
  });

  it('after one run for several missed ticks', async () => {
    const instance = await openSchedule(store, '*/5 * * * *');
    instance.clock.skip('31m');
    await instance.reprise.drain();
    instance.clock.setBack('10m');
    expect(await runsAfter(instance, 14 * MINUTE)).toEqual(['03-01T00:35']);
  });
});
