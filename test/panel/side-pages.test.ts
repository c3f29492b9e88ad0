import type { Page } from 'playwright-core';
import { expect } from 'vitest';
import { browserTest, expectAccessible, PHONE, startPanel } from '../support/browser.ts';
import { waitFor } from '../support/wait-for.ts';
import { seedIncident } from './seed-incident.ts';

const MARKUP = '<img src=x onerror=alert()>';
const SUFFIX = MARKUP + 'W'.repeat(50);

/** Opens a page and waits for all its parts. The blank one in between keeps the last page's text from matching. */
async function open(page: Page, path: string, text: string) {
  await page.goto('/#/none');
  await page.getByText('There is no such page').waitFor();
  await page.goto(`/#/${path}`);
  await page.getByRole('main').getByText(text).filter({ visible: true }).first().waitFor();
  await page.getByText('Loading', { exact: true }).last().waitFor({ state: 'detached' });
}

browserTest(
  'stored text stays text, nothing overflows a phone, and axe finds nothing serious',
  async () => {
    const { page, reprise } = await startPanel('admin');
    const { queue, replayId } = await seedIncident(reprise, SUFFIX);
    await reprise.advance('1m');
    await reprise.tokens.create({ name: SUFFIX, role: 'viewer' });
    await reprise.dlq.pauseQueue(queue);
    await reprise.queue(queue).add(1);
    const wide = { width: 1280, height: 720 };
    const queuePath = `queues/${encodeURIComponent(queue)}?limit=3`;

    for (const path of ['replays', `replays/${replayId}`, 'queues', queuePath, 'insights', 'audit', 'access']) {
      await page.setViewportSize(wide);
      await open(page, path, MARKUP);
      expect([path, await page.locator('main img').count()]).toEqual([path, 0]);
      await expectAccessible(page);
      await page.setViewportSize(PHONE.viewport);
      // Charts follow a change of size a frame later.
      const fits = () => page.evaluate(() => document.documentElement.scrollWidth <= innerWidth);
      await waitFor(async () => expect(await fits(), path).toBe(true));
    }
  },
  120_000,
);

browserTest('a viewer is offered no action, and no users or tokens', async () => {
  const { page, reprise } = await startPanel('viewer');
  const { replayId } = await seedIncident(reprise);
  for (const path of ['replays', `replays/${replayId}`, 'queues', 'queues/invoices']) {
    await open(page, path, 'invoices');
    expect([path, await page.getByRole('button', { name: /Pause|Resume|Cancel/ }).count()]).toEqual([path, 0]);
  }
  expect(await page.getByRole('link', { name: 'Users and tokens' }).count()).toBe(0);
  await open(page, 'access', 'This page needs the role admin');
});
