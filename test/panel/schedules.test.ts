import type { Locator, Page } from 'playwright-core';
import { expect } from 'vitest';
import { timezoneSchema } from '../../src/core/schedules/cron.ts';
import { browserTest, expectAccessible, PHONE, startPanel } from '../support/browser.ts';
import { EXACT_JSON, startReceiver } from '../support/receiver.ts';
import { waitFor } from '../support/wait-for.ts';
import { seeText } from './see-text.ts';
import { seedSchedules } from './seed-schedules.ts';

const SUFFIX = `<img src=x onerror=alert()>${'W'.repeat(50)}`;

const press = (within: Page | Locator, name: string) => within.getByRole('button', { name, exact: true }).click();
const goTo = (page: Page, name: string) => page.getByRole('navigation').getByRole('link', { name }).click();

/** Waits until a field is marked as refused, for this reason. */
function seeRefusal(field: Locator, reason: string) {
  const described = (input: Element) =>
    input.ariaInvalid && document.getElementById(input.getAttribute('aria-describedby') ?? '')?.textContent;
  return waitFor(async () => expect(await field.evaluate(described)).toContain(reason));
}

/** Stored markup is text, axe finds nothing serious, and nothing overflows a phone. */
async function expectSound(page: Page) {
  expect(await page.locator('main img').count()).toBe(0);
  await expectAccessible(page);
  await page.setViewportSize(PHONE.viewport);
  const overflowing = () =>
    [...document.querySelectorAll('html, dialog')].some((box) => box.scrollWidth > box.clientWidth);
  expect(await page.evaluate(overflowing)).toBe(false);
  await page.setViewportSize({ width: 1280, height: 720 });
}

browserTest(
  'the form creates a schedule, shows each refusal at its field, and edits it',
  async () => {
    // A poll may meet the schedule just after it is deleted.
    const { page, reprise } = await startPanel('operator', { refusals: [400, 404, 409] });
    await seedSchedules(reprise);
    reprise.channel('pager', { webhook: { url: (await startReceiver()).url }, events: [] });
    await page.goto('/#/schedules');
    await press(page, 'New schedule');
    const form = page.getByRole('dialog');
    const field = (name: string) => form.getByLabel(name, { exact: true });
    const section = (name: string) => form.getByRole('group', { name, exact: true });

    await field('Queue').selectOption('orders');
    expect(await field('Queue').locator('option:enabled').allInnerTexts()).toEqual(['imports', 'orders']);
    await field('Name').fill('sync');
    await field('Cron').fill('0 0 30 2 *');
    await field('Time zone').fill('Mars/Base');
    await seeRefusal(field('Cron'), 'that day never comes');
    await seeRefusal(field('Time zone'), 'There is no time zone "Mars/Base"');
    await field('Cron').fill('30 2 * * *');
    await field('Time zone').fill('Asia/Tokyo');
    expect(await form.locator('datalist option[value="Asia/Tokyo"]').count()).toBe(1);
    await seeText(field('Preview'), /At 02:30 \(Asia\/Tokyo\).*Next: .*02:30 GMT\+9/s);

    await seeText(section('Retry'), /3 retries, after 1m, 5m and 15m.*alert by about 21m/);
    await press(section('Retry'), '0');
    await seeText(section('Retry'), 'alert goes out at once');
    await press(section('Retry'), '2');
    await seeText(section('Retry'), /2 retries, after 1m and 5m.*alert by about 6m/);
    await seeText(section('Notify'), 'A failed run is told to ops.');
    await press(form, 'Chosen channels');
    await form.getByRole('checkbox', { name: 'chat' }).check();

    await field('Payload').fill('1,"retries":0');
    await press(form, 'Create');
    await seeRefusal(field('Payload'), 'not valid JSON');
    await field('Payload').fill(EXACT_JSON);
    await field('Suspend after').fill('2000000');
    await press(form, 'Create');
    await seeRefusal(field('Suspend after'), '1000000');
    await field('Suspend after').fill('7');
    await press(form, 'Create');
    await seeRefusal(field('Name'), 'There is already a schedule "sync"');
    await waitFor(async () => expect(await field('Name').and(page.locator(':focus')).count()).toBe(1));
    await expectSound(page);
    await field('Name').fill('a/b');
    await press(form, 'Create');
    await seeText(page.getByRole('region', { name: 'Settings' }), /2 retries.*After 7 failed runs.*chat/s);
    const stored = () => reprise.schedules.get('a/b');
    expect(await stored()).toMatchObject({
      timezone: 'Asia/Tokyo',
      retries: 2,
      notify: ['chat'],
      payloadText: EXACT_JSON,
    });

    await press(page, 'Edit');
    expect(await field('Payload').inputValue()).toBe(EXACT_JSON);
    await reprise.schedules.update('a/b', { suspendAfter: 9 });
    await form.getByRole('checkbox', { name: 'pager' }).check();
    await reprise.removeChannel('pager');
    await press(section('Retry'), '1');
    await press(form, 'Save');
    await seeRefusal(form.getByRole('checkbox', { name: 'pager' }), 'There is no channel "pager"');
    await press(form, 'Nobody');
    await press(form, 'Save');
    await seeText(page.getByRole('region', { name: 'Settings' }), /1 retry.*Nobody/s);
    expect(await stored()).toMatchObject({ retries: 1, suspendAfter: 9, notify: [], payloadText: EXACT_JSON });
    await press(page, 'Edit');
    await press(form, 'By event');
    await press(form, 'Save');
    await form.waitFor({ state: 'detached' });
    expect((await stored()).notify).toBeNull();

    await press(page, 'Run now');
    await seeText(page.getByRole('main'), /No other run starts until job_\d+.*Queued/s);
    await press(page, 'Run now');
    await page.getByText(/runs never overlap. job_\d+, a run of "a\/b", is unfinished/).waitFor();
    await press(page, 'Pause');
    await seeText(page.getByRole('main'), 'None while it is paused');
    await press(page, 'Delete');
    await press(form, 'Delete the schedule');
    await page.getByRole('table', { name: 'Schedules' }).waitFor();
    expect((await reprise.schedules.list()).items).toMatchObject([{ name: 'sync' }]);

    await reprise.notifications.test('ops');
    await goTo(page, 'Audit');
    const target = (action: string) =>
      page.getByRole('row', { name: action }).getByRole('link').first().getAttribute('href');
    expect(await target('Create schedule')).toBe('#/schedules/a%2Fb');
    expect(await target('Delete schedule')).toBe('#/audit?target=a%2Fb');
    expect(await target('Test channel')).toBe('#/notifications?channel=ops');
  },
  120_000,
);

browserTest(
  'a suspension leads from the home page to each attempt, and to what was sent',
  async () => {
    const { page, reprise } = await startPanel('operator');
    const { name } = await seedSchedules(reprise, SUFFIX);
    const main = page.getByRole('main');
    await page.goto('/');
    await main.getByRole('alert').getByRole('link', { name }).click();

    await seeText(main, /2 runs in a row failed.*Latest error: No file<img.*It is set in code/s);
    expect(await page.getByRole('button', { name: /Edit|Delete/ }).count()).toBe(0);
    const history = page.getByRole('table', { name: 'Execution history' });
    await seeText(history, /Skipped 2 ticks/);
    const attempts = history.getByRole('row').filter({ has: page.getByRole('link') });
    const { items } = await reprise.schedules.history(name);
    const jobs = items.flatMap(({ run }) => (run.jobId ? `#/jobs/${run.jobId}` : []));
    expect(await attempts.getByRole('link').evaluateAll((all) => all.map((link) => link.getAttribute('href')))).toEqual(
      jobs,
    );
    const outcomes = (await attempts.allInnerTexts()).map((line) => /(\d)\s+Failed.*No file/s.exec(line)?.[1]);
    expect(outcomes).toEqual(['1', '4', '3', '2', '1']);
    await expectSound(page);

    await goTo(page, 'Schedules');
    const row = page.getByRole('table', { name: 'Schedules' }).getByRole('row', { name });
    await seeText(row, /Suspended.*2 runs in a row failed.*Every 10 minutes.*UTC.*Latest: failed/s);
    await expectSound(page);
    await press(row, 'Resume');
    await seeText(row, 'Active');

    await goTo(page, 'Notifications');
    const rowOf = (table: string, name: string | RegExp) =>
      page.getByRole('table', { name: table }).getByRole('row', { name });
    await seeText(rowOf('Events', 'run_failed'), `ops${SUFFIX}`);
    await seeText(rowOf('Events', 'breaker_opened'), 'Nobody');
    await seeText(rowOf('Messages', /is suspended.*chat/), /503.*Failed: will retry/s);
    await seeText(rowOf('Messages', /is suspended.*ops/), 'Sent');
    await expectSound(page);
    for (const [channel, state, outcome] of [
      ['ops', 'Live', 'Sent.'],
      ['chat', /Failing.*503/s, /will be retried.*503/],
    ] as const) {
      await seeText(rowOf('Channels', channel), state);
      await press(rowOf('Channels', channel), 'Send test');
      await seeText(page.getByRole('dialog'), 'Sending');
      await reprise.drain();
      await seeText(page.getByRole('dialog'), outcome);
      await press(page, 'Close');
    }
  },
  120_000,
);

browserTest('a viewer is offered no action on a schedule or a channel, and no payload', async () => {
  const { page, reprise } = await startPanel('viewer');
  const { queue } = await seedSchedules(reprise);
  await reprise.schedules.create({ name: 'own', queue, cron: '@daily', payload: 'private' });
  const pages = { schedules: 'own', 'schedules/own': 'Payloads need the role operator', notifications: 'Live' };
  for (const [path, text] of Object.entries(pages)) {
    await page.goto(`/#/${path}`);
    await seeText(page.getByRole('main'), text);
    const actions = page.getByRole('button', { name: /New|Run|Pause|Resume|Edit|Delete|Send/ });
    expect([path, await actions.count()]).toEqual([path, 0]);
  }
  expect(await (await page.request.get('/v1/admin/schedules/own')).text()).not.toContain('private');
});

browserTest('a schedule shows a late run, its next retry and a removed channel, and can still be edited', async () => {
  const { page, reprise, orders } = await startPanel('operator');
  orders.work(() => Promise.reject(new Error('Down')));
  reprise.channel('slack', { slack: { url: (await startReceiver()).url } });
  const { nextRunAt } = await reprise.schedules.create({
    name: 'nightly',
    queue: 'orders',
    cron: '@daily',
    notify: ['slack'],
  });
  await reprise.removeChannel('slack');
  reprise.clock.skip(Number(nextRunAt) - reprise.clock.now() + 23 * 3_600_000);
  await reprise.drain();
  await page.clock.setFixedTime(reprise.clock.now());

  await page.goto('/#/schedules');
  const main = page.getByRole('main');
  await seeText(main, /Next retry in \d/);
  await page.getByRole('link', { name: 'nightly' }).click();
  await seeText(main, /The channels that take the event \(slack was removed\).*Next retry in \d.*23h late/s);
  await press(page, 'Edit');
  await seeText(page.getByRole('dialog'), 'None of these is declared any more');
  await page.getByLabel('Cron', { exact: true }).fill('0 3 * * *');
  await press(page, 'Save');
  await seeText(main, 'At 03:00 (UTC)');
});

browserTest('the form refuses a name of only spaces, and offers time zones by their current names', async () => {
  const { page, reprise } = await startPanel('operator', { refusals: [400] });
  await reprise.schedule('  ', { queue: 'orders', cron: '@daily' });
  await page.goto('/#/schedules');
  await page.getByRole('link', { name: '" "' }).click();
  await seeText(page.getByRole('main'), 'Execution history');

  await page.goto('/#/schedules');
  await press(page, 'New schedule');
  const field = (name: string) => page.getByRole('dialog').getByLabel(name, { exact: true });
  const zones = await field('Time zone').evaluate(({ list }: HTMLInputElement) =>
    [...(list?.options ?? [])].map(({ value }) => value),
  );
  expect(zones).toEqual(expect.arrayContaining(['Asia/Kolkata', 'Europe/Kyiv', 'Asia/Ho_Chi_Minh']));
  expect(zones.filter((zone) => !timezoneSchema.safeParse(zone).success)).toEqual([]);
  await field('Name').fill('   ');
  await field('Queue').selectOption('orders');
  await field('Cron').fill('@daily');
  await press(page, 'Create');
  await seeRefusal(field('Name'), 'only spaces');
});
