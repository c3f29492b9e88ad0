import type { Locator } from 'playwright-core';
import { expect } from 'vitest';
import { browserTest, startPanel } from '../support/browser.ts';
import { button, expectStatuses } from './retries-page.ts';
import { seeText } from './see-text.ts';
import { seedIncident } from './seed-incident.ts';

/** The page sees every click 400 ms after the one before, however long the test takes between them. */
const QUICK = { clickGapMs: 400 };

/** Clicks, lets that click take its whole effect, and clicks the same spot again. */
async function clickTwice(control: Locator, settled: () => Promise<unknown>, clickCount = 1) {
  const page = control.page();
  await control.hover();
  for (const count of [1, clickCount]) {
    await page.mouse.down({ clickCount: count });
    await page.mouse.up({ clickCount: count });
    await settled();
  }
  // A request that the second click had sent would be ahead of this one.
  await page.evaluate(() => fetch('v1/session').then(({ ok }) => ok));
}

for (const [name, options, clickCount] of [
  ['that the browser counts', {}, 2],
  ['that it does not count', QUICK, 1],
] as const) {
  browserTest(`a double click ${name} acts once, though another button has come under the pointer`, async () => {
    const { page, reprise, fail } = await startPanel('operator', options);
    const head = page.locator('.page-head');
    for (const [label, shown] of [
      ['Replay', 'Replaying'],
      ['Discard', 'Discarded'],
    ] as const) {
      const id = await fail();
      await page.goto(`/#/jobs/${id}`);
      await seeText(head, new RegExp(`${id}.*Pending`, 's'));
      await clickTwice(button(head, label), () => seeText(head, shown), clickCount);
      expect(
        (await reprise.dlq.audit({ target: id })).items.filter(({ action }) => action !== 'read_payload'),
      ).toHaveLength(1);
      await page.keyboard.press('Shift');
    }
  });
}

browserTest('Pause does not resume, by mouse or by key, and Undo undoes one toast', async () => {
  const api = await startPanel('operator', QUICK);
  const { page, reprise, fail } = api;
  const ids = [await fail(), await fail()];
  await page.goto('/#/queues/orders');
  await clickTwice(page.getByRole('button', { name: /^Pause/ }), () =>
    page.getByRole('button', { name: /^Resume/ }).waitFor(),
  );
  expect(await reprise.dlq.queue('orders')).toMatchObject({ paused: true });
  await page.keyboard.press('Enter');
  await page.getByRole('button', { name: /^Pause/ }).waitFor();
  await page.keyboard.press('Enter');

  await page.goto('/#/');
  for (const id of ids) {
    await button(page, `Discard ${id}`).click();
    await page.getByText(`Discarded ${id}.`).waitFor();
  }
  expect(await reprise.dlq.queue('orders')).toMatchObject({ paused: false });
  // The toast of the first undo would move the other one away, so its reply is held back.
  const sent: unknown[] = [];
  await page.route('**/dlq/undo', (route) => void sent.push(route.request().postDataJSON()));
  await clickTwice(button(page, 'Undo').last(), () =>
    page.getByText(`Discarded ${ids[1]}.`).waitFor({ state: 'hidden' }),
  );
  expect(sent).toMatchObject([{ ids: [{ id: ids[1] }] }]);
  await expectStatuses(api, { [ids[0] as string]: 'discarded' });
});

browserTest('a double click on Create token leaves the token on show', async () => {
  const { page } = await startPanel('admin', QUICK);
  await page.goto('/#/access');
  await button(page, 'New token').click();
  await page.getByLabel('Name').fill('shop');
  const token = page.getByRole('figure', { name: 'Token' });
  await clickTwice(button(page, 'Create token'), () => token.waitFor());
  expect(await token.isVisible()).toBe(true);
});

browserTest('a double click on Pause of a replay or a schedule, on Run now or on Retry now acts once', async () => {
  const { page, reprise, orders, fail } = await startPanel('operator', QUICK);
  const { replayId } = await seedIncident(reprise);
  await reprise.schedule('nightly', { queue: 'orders', cron: '@yearly' });
  reprise.queue('flaky').work(() => Promise.reject(new Error('Still broken')));
  const id = await fail({}, { permanent: false }, 'flaky');
  const sent: string[] = [];
  page.on('request', (request) => request.method() === 'POST' && sent.push(request.url().split('/admin/')[1]));
  const open = async (path: string, heading: string) => {
    await page.goto(`/#/${path}/${heading}`);
    await page.getByRole('heading', { name: heading }).waitFor();
    // Any other key makes the next click a first click, wherever it is.
    await page.keyboard.press('Shift');
  };
  const isReady = (label: string) => button(page, label).and(page.locator(':not([aria-disabled=true])')).waitFor();

  await open('replays', replayId);
  await clickTwice(button(page, 'Pause'), () => isReady('Resume'));
  await open('schedules', 'nightly');
  await clickTwice(button(page, 'Pause'), () => isReady('Resume'));
  // Each job is run before the second click, so the API would accept that click.
  orders.work(() => {});
  await clickTwice(button(page, 'Run now'), async () => {
    await page.getByText('a run of nightly').first().waitFor();
    await reprise.drain();
  });
  await open('jobs', id);
  await clickTwice(button(page, 'Retry now'), async () => {
    await page.getByText(`Retrying ${id} now.`).first().waitFor();
    await reprise.drain();
    await isReady('Retry now');
  });
  expect(sent).toEqual([`replays/${replayId}/pause`, 'schedules/nightly/pause', 'schedules/nightly/run', 'dlq/replay']);
  expect(await reprise.dlq.get(id)).toMatchObject({ status: 'retrying', retriesUsed: 1 });
});
