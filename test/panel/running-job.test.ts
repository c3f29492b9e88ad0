import { expect } from 'vitest';
import { browserTest, expectAccessible, signedInPage, startPanel } from '../support/browser.ts';
import { gate, waitForJob } from '../support/live-reprise.ts';
import { button } from './retries-page.ts';
import { seeText } from './see-text.ts';

browserTest("a delayed job is run now, and shows its attempt's progress, step and log as they change", async () => {
  const api = await startPanel('operator');
  const { page, reprise, orders } = api;
  const [first, second] = [gate(), gate()];
  orders.work(async ({ progress, step, log }) => {
    progress(40);
    await step('read', () => first.opened);
    progress({ rows: '<b>900</b>' });
    log('Halfway');
    await step('write', () => second.opened);
  });
  const { id } = await orders.add(1, { delay: '1h' });
  await page.goto(`/#/jobs/${id}`);
  await button(page, 'Run now').click();
  await waitForJob(reprise, id, { dueAt: new Date(reprise.clock.now()) });
  const draining = reprise.drain();

  const main = page.getByRole('main');
  await seeText(main, /Step\s*read\s*Progress\s*40/);
  await expectAccessible(page);
  first.open();
  for (const text of [/Step\s*write/, '<b>900</b>', 'Halfway']) await seeText(main, text);

  const viewer = await signedInPage(api, 'viewer');
  await viewer.goto(`/#/jobs/${id}`);
  await seeText(viewer.getByRole('main'), /Step\s*write/);
  expect(await viewer.getByRole('main').innerText()).not.toMatch(/Halfway|Progress/);

  second.open();
  await draining;
  await page.getByText('Attempt in flight').waitFor({ state: 'detached' });
});
