import sql from 'sql-template-tag';
import { expect, it } from 'vitest';
import { cronSchema } from '../../src/core/schedules/cron.ts';
import { previewCron } from '../../src/schedules/describe-schedules.ts';
import { openInstance, START } from '../conformance/instance.ts';
import { describeEachAddressableStore } from '../support/stores.ts';
import { serveImports } from './watched.ts';

// START is the midnight that begins Sunday, 1 March 2026.
it.each([
  ['0/15 * * * *', '03-01T00:15 03-01T00:30 03-01T00:45'],
  ['5/25 * * * *', '03-01T00:05 03-01T00:30 03-01T00:55'],
  ['0 0 1/10 * * ?', '03-01T01:00 03-01T11:00 03-01T21:00'],
  ['0 0 1 JAN/3 *', '04-01T00:00 07-01T00:00 10-01T00:00'],
  ['0 0 * * FRIL', '03-27T00:00 04-24T00:00 05-29T00:00'],
  ['0 0 * * fri#3', '03-20T00:00 04-17T00:00 05-15T00:00'],
  ['0 0 L * *', '03-31T00:00 04-30T00:00 05-31T00:00'],
  ['0 0 * * 6', '03-07T00:00 03-14T00:00 03-21T00:00'],
  ['0 0 12 ? * MON-FRI/2', '03-02T12:00 03-04T12:00 03-06T12:00'],
  ['0 0 12 ? * MON#1', '03-02T12:00 04-06T12:00 05-04T12:00'],
])('accepts %s', async (cron, expected) => {
  const { description, nextRuns } = await previewCron({ cron: cronSchema.parse(cron), timezone: 'UTC' }, START);
  expect(nextRuns.map((time) => time.toISOString().slice(5, 16)).join(' ')).toBe(expected);
  expect(description).not.toBe(cron);
});

it.each([
  ['0 0 * * 6L', '6 is Saturday in cron and Friday in Quartz. Write the weekday by its name: SATL or FRIL'],
  ['0 0 * * 6l', 'SATl or FRIl'],
  ['0 0 * * L5', 'FRIL or THUL'],
  ['0 0 * * 2#1', 'TUE#1 or MON#1'],
  ['0 0 * * MON,6#L', 'MON,SAT#L or MON,FRI#L'],
  ['0 0 12 ? * 2-6', 'TUE-SAT or MON-FRI'],
  ['0 12 ? * 7', '7 is Sunday in cron and Saturday in Quartz'],
  ['0 0 * * 1/2', 'needs a range'],
  ['0 0 * * MON/2', 'needs a range'],
  ['0 12 * * ? *', 'the last is the weekday, not the year'],
  ['0 12 ? * * *', 'the last is the weekday, not the year'],
  ['/15 * * * *', 'a step needs a start'],
])('refuses %s', (cron, words) => {
  expect(cronSchema.safeParse(cron).error?.issues[0]?.message).toContain(words);
});

describeEachAddressableStore('A cron that was stored before it was refused', (store) => {
  it('is shown, can be paused and edited, and ticks as it did', async () => {
    const instance = await openInstance(store);
    const { reprise, engine } = instance;
    const { times } = serveImports(instance);
    await reprise.schedules.create({ name: 's', queue: 'imports', cron: '0 0 * * SATL' });
    await engine.runtime.store.write([{ sql: sql`update reprise_schedules set terms = replace(terms, 'SATL', '6L')` }]);
    await reprise.schedules.pause('s');
    await reprise.schedules.update('s', { retries: 1 });
    await reprise.schedules.resume('s');
    await reprise.advance('60d');
    expect((await reprise.schedules.list()).items).toMatchObject([
      { cron: '0 0 * * 6L', retries: 1, description: expect.stringContaining('last Saturday') },
    ]);
    expect(times).toEqual(['2026-03-28T00:00', '2026-04-25T00:00']);
  });
});
