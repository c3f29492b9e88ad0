import { expect } from 'vitest';
import { browserTest, startPanel } from '../support/browser.ts';
import { button, expectStatuses, seeRows } from './retries-page.ts';
import { seeText } from './see-text.ts';

browserTest('Top causes counts, opens and replays only what the filters match', async () => {
  const api = await startPanel('operator');
  const { page, reprise, fail } = api;
  const [early] = [await fail(), await fail({}, { message: 'Another cause' })];
  await reprise.advance('1h');
  const late = await fail();
  const from = (await reprise.dlq.get(late))?.lastFailedAt.toISOString();
  await page.goto(`/#/?from=${from}`);
  const causes = page.getByRole('region', { name: 'Top causes' });
  await seeText(causes, /It broke.*\b1 pending/s);
  expect(await causes.getByRole('listitem').count()).toBe(1);

  await causes.getByRole('link', { name: '1', exact: true }).click();
  await button(page, 'Remove filter Cause: It broke').waitFor();
  await seeRows(page, [late]);
  await button(page, 'Discard all matching').click();
  await seeText(page.getByRole('dialog'), /Cause\s+It broke/);
  await page.keyboard.press('Escape');
  await button(causes, 'Replay').click();
  await button(page, 'Replay 1 entry').click();
  await expectStatuses(api, { [late]: 'retrying', [early]: 'pending' });

  await page.goto('/#/replays');
  await seeText(page.locator('.filter-summary'), 'cause_id It broke');

  await page.goto('/#/?error_code=timeout');
  await seeText(causes, 'No failing entries match');
});

browserTest('a stray space in a filter is dropped or pointed out, and so is From after To', async () => {
  const { page, fail } = await startPanel('viewer', { refusals: [400] });
  const id = await fail({}, { step: 'send' });
  await fail();
  await page.goto('/');
  await button(page, 'Filters').click();
  const dialog = page.getByRole('dialog');
  await dialog.getByLabel('Step').fill('send ');
  await dialog.getByLabel('From').fill('2020-01-02T00:00');
  await dialog.getByLabel('To', { exact: true }).fill('2020-01-01T00:00');
  await button(page, 'Apply').click();
  await seeText(dialog, 'To must not be before From.');
  await dialog.getByLabel('To', { exact: true }).fill('');
  await button(page, 'Apply').click();
  await seeRows(page, [id]);

  await page.goto('/#/?step=send%20');
  await page.getByRole('link', { name: 'Look without the space' }).click();
  await seeRows(page, [id]);
  await page.goto('/#/?from=2020-01-02T00:00:00Z&to=2020-01-01T00:00:00Z');
  await seeText(page.locator('.card [role=alert]'), 'The period ends before it starts');
});
