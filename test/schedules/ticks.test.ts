import fc from 'fast-check';
import { expect, it, vi } from 'vitest';
import { nextTick, ticksFrom } from '../../src/core/schedules/cron.ts';
import { type Instance, MINUTE, openInstance, range, refusal, START } from '../conformance/instance.ts';
import { seeded } from '../support/seeded.ts';
import { describeEachAddressableStore } from '../support/stores.ts';
import { runStatuses, serveImports } from './watched.ts';

const NEW_YORK = { queue: 'imports', timezone: 'America/New_York' };
const EVERY_MINUTE = { queue: 'imports', cron: '* * * * *' };

async function ticksBetween(instance: Instance, cron: string, from: string, to: string) {
  instance.clock.skip(Date.parse(from) - START);
  const { times } = serveImports(instance);
  await instance.reprise.schedule('s', { ...NEW_YORK, cron });
  await instance.reprise.advance(Date.parse(to) - Date.parse(from));
  return times;
}

describeEachAddressableStore('Ticks', (store) => {
  it.each([
    ['before', '2026-11-01T04:00Z', ['2026-11-01T05:30', '2026-11-02T06:30']],
    ['in the first pass of', '2026-11-01T05:10Z', ['2026-11-01T05:30', '2026-11-02T06:30']],
    ['in the second pass of', '2026-11-01T06:10Z', ['2026-11-02T06:30']],
  ])('come once a day at 01:30 from a start %s the repeated hour', async (_, from, expected) => {
    expect(await ticksBetween(await openInstance(store), '30 1 * * *', from, '2026-11-02T12:00Z')).toEqual(expected);
  });

  it.each([
    ['2026-11-01T04:58Z', 124],
    ['2026-11-01T06:50Z', 12],
  ])('come every minute through the repeated hour from %s', async (from, count) => {
    const times = await ticksBetween(await openInstance(store), '* * * * *', from, '2026-11-01T07:02Z');
    expect(times).toEqual(
      range(count).map((n) => new Date(Date.parse(from) + (n + 1) * MINUTE).toISOString().slice(0, 16)),
    );
  });

  it.each(['UTC', 'America/New_York', 'Europe/Berlin', 'Australia/Lord_Howe'])(
    'come once, after the gap, for a 02:30 that is skipped, on a host in %s',
    async (zone) => {
      vi.stubEnv('TZ', zone);
      const times = await ticksBetween(
        await openInstance(store),
        '30 2 * * *',
        '2026-03-07T00:00Z',
        '2026-03-10T00:00Z',
      );
      expect(times).toEqual(['2026-03-07T07:30', '2026-03-08T07:00', '2026-03-09T06:30']);
    },
  );

  it('make one job each among three schedulers, one of which stops, and one run for ten that all missed', async () => {
    const first = await openInstance(store);
    const { clock, reprise } = first;
    const [second, third] = [await first.another(), await first.another()];
    const workers = [first, second, third].map(serveImports);
    await reprise.schedule('s', EVERY_MINUTE);
    const tick = async (...instances: Instance[]) => {
      clock.skip('1m');
      await Promise.all(instances.map((instance) => instance.reprise.drain()));
    };
    for (const _ of range(3)) await tick(first, second, third);
    await third.reprise.close();
    for (const _ of range(2)) await tick(first, second);
    clock.skip('9m');
    await tick(first, second);
    await tick(first, second);

    const minutes = workers.flatMap(({ times }) => times.map((time) => Number(time.slice(-2))));
    expect(minutes.sort((a, b) => a - b)).toEqual([1, 2, 3, 4, 5, 15, 16]);
    const { recentRuns } = await reprise.schedules.get('s');
    expect(recentRuns.map(({ trigger }) => trigger)).toEqual(['tick', 'catch_up', ...Array(5).fill('tick')]);
  });

  it('keep their time and their pause when four processes declare them at each boot', async () => {
    const first = await openInstance(store);
    const { schedules } = first.reprise;
    const boot = (cron = '0 * * * *') =>
      Promise.all(range(4).map(async () => (await first.another()).reprise.schedule('s', { queue: 'imports', cron })));
    await boot();
    first.clock.skip('90m');
    await boot();
    expect(await schedules.list()).toMatchObject({ total: 1, items: [{ nextRunAt: new Date(START + 60 * MINUTE) }] });
    await boot('45 * * * *');
    expect((await schedules.get('s')).nextRunAt).toEqual(new Date(START + 105 * MINUTE));
    await schedules.pause('s');
    await boot();
    expect(await schedules.get('s')).toMatchObject({ status: 'paused', nextRunAt: null });
  });

  it('stop with a pause or an unschedule, and are not made up', async () => {
    const instance = await openInstance(store);
    const { reprise } = instance;
    const { times } = serveImports(instance);
    await reprise.schedule('s', EVERY_MINUTE);
    await reprise.schedules.pause('s');
    await reprise.advance('330s');
    await reprise.schedules.resume('s');
    await reprise.advance('1m');
    await reprise.unschedule('s');
    await reprise.advance('5m');
    expect([times, (await reprise.schedules.list()).total]).toEqual([['2026-03-01T00:06'], 0]);
  });

  it('all fire when more are due than one transaction takes, and outlast their jobs in the history', async () => {
    const instance = await openInstance(store, { retention: MINUTE });
    const { reprise } = instance;
    const { times } = serveImports(instance);
    for (const n of range(60)) await reprise.schedule(`s${n}`, { queue: 'imports', cron: '@daily' });
    await reprise.advance('25h');
    expect([times.length, (await reprise.dlq.jobs()).total]).toEqual([60, 0]);
    expect(await runStatuses(reprise, 's59')).toEqual(['succeeded']);
  });

  it.each([
    [{ cron: '0 0 30 2 *' }, 'cron "0 0 30 2 *": that day never comes'],
    [{ cron: '61 * * * *' }, 'cron "61 * * * *"'],
    [{ cron: '* * * *' }, 'cron "* * * *": it needs five fields'],
    [{ cron: '2030-01-01T00:00:00' }, 'it needs five fields'],
    [{ cron: '@reboot' }, '@reboot'],
    [{ timezone: 'Mars/Olympus' }, 'no time zone "Mars/Olympus"'],
    [{ timezone: '+02:00' }, 'no time zone "+02:00"'],
    [{ timezone: 'BST' }, 'no time zone "BST"'],
    [{ retries: 4 }, 'retries: must be 0, 1, 2 or 3'],
    [{ notify: ['opps'] }, 'no channel "opps"'],
    [{ queue: 'reprise:notify:ops' }, 'is for notifications'],
  ])('are refused for %j', async (wrong, words) => {
    const { reprise } = await openInstance(store);
    const saving = reprise.schedule('s', { ...EVERY_MINUTE, ...wrong });
    await expect(saving).rejects.toMatchObject({
      ...refusal('invalid_input'),
      message: expect.stringContaining(words),
    });
    expect((await reprise.schedules.list()).total).toBe(0);
  });
});

it('finds a daily tick once in each local day, from any start, in zones whose clocks change', () => {
  const zone = fc.constantFrom('America/New_York', 'Europe/Berlin', 'Australia/Lord_Howe', 'Pacific/Chatham');
  const change = fc.constantFrom('03-08', '03-29', '04-05', '09-27', '10-04', '10-25', '11-01');
  const [hour, minute] = [fc.integer({ min: 0, max: 4 }), fc.constantFrom(0, 15, 30, 45)];
  fc.assert(
    fc.property(zone, change, hour, minute, fc.integer({ min: 1, max: 1440 }), (timezone, day, h, m, offset) => {
      const recurrence = { cron: `${m} ${h} * * *`, timezone };
      const ticks = [nextTick(recurrence, Date.parse(`2026-${day}`) - 3 * 1440 * MINUTE) as number];
      for (const _ of range(4)) ticks.push(nextTick(recurrence, ticks.at(-1) as number) as number);
      const days = ticks.map((tick) => Date.parse(new Date(tick).toLocaleDateString('sv', { timeZone: timezone })));
      expect(days.map((time) => (time - (days[0] as number)) / (1440 * MINUTE))).toEqual(range(5));
      for (const index of range(4)) {
        const [tick, next] = ticks.slice(index) as [number, number];
        expect(nextTick(recurrence, Math.min(tick + offset * MINUTE, next - 1000))).toBe(next);
      }
    }),
    seeded(60),
  );
});

it.each([
  ['30 2,14 * * *', '03-28T22:00', ['03-29T01:00', '03-29T12:30']],
  ['*/15 2 * * *', '03-28T22:00', ['03-29T01:00', '03-30T00:00']],
  ['30 1,2,3 * * *', '10-24T22:00', ['10-24T23:30', '10-25T00:30', '10-25T02:30']],
  ['30 * * * *', '10-24T23:00', ['10-24T23:30', '10-25T00:30', '10-25T01:30', '10-25T02:30']],
])("ticks for %s as Berlin's clocks change after %s", (cron, from, expected) => {
  const recurrence = { cron, timezone: 'Europe/Berlin' };
  const ticks = ticksFrom(recurrence, nextTick(recurrence, Date.parse(`2026-${from}Z`)), expected.length);
  expect(ticks.map((tick) => tick.toISOString().slice(5, 16))).toEqual(expected);
});
