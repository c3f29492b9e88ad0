import { readFile } from 'node:fs/promises';
import { expect } from 'vitest';
import { LIMITS } from '../../src/core/limits.ts';
import { browserTest, expectAccessible, startPanel } from '../support/browser.ts';
import { button, expectStatuses, seeRows } from './retries-page.ts';
import { seeText } from './see-text.ts';

browserTest("a cause's replay shows its count and pace, and a 409 shows the new count", async () => {
  const { page, reprise, fail } = await startPanel('operator', { refusals: [409] });
  for (let count = 0; count < 3; count++) await fail();
  await fail({}, { message: 'Another cause' });
  await page.goto('/');
  await button(page.getByRole('listitem').filter({ hasText: 'It broke' }), 'Replay').click();
  const dialog = page.getByRole('dialog');
  await seeText(dialog, '3 entries match');
  expect(await dialog.getByLabel('Canary').inputValue()).toBe('10');
  await dialog.getByLabel('Rate').fill('0.02');
  await seeText(dialog, 'about 2m 30s');

  // The test's clock stands still, so this failure is no later than the dry run.
  await fail();
  await page.keyboard.press('Enter');
  await seeText(dialog.getByRole('alert'), 'The count has changed to 4 entries, so nothing was done.');
  expect(await reprise.dlq.stats()).toMatchObject({ pending: 5 });
  await expectAccessible(page);

  reprise.clock.skip(1000);
  await fail();
  await button(dialog, 'Replay 4 entries').click();
  await button(page, 'Watch').click();
  const { items } = await reprise.dlq.replays();
  expect(items).toMatchObject([{ total: 4, rate: 0.02, canary: 10 }]);
  await page.waitForURL(({ hash }) => hash.startsWith(`#/replays/${items[0]?.id}`));
  expect(await reprise.dlq.stats()).toMatchObject({ pending: 2 });
});

browserTest('undoing a discard of all matching restores only what it took', async () => {
  const api = await startPanel('operator');
  const { page, reprise, fail } = api;
  const [earlier, taken, later] = [await fail(), await fail(), await fail({}, { permanent: false })];
  await reprise.dlq.discard(earlier);
  await page.goto('/');
  await button(page, 'Discard all matching').click();
  await button(page, 'Discard 1 entry').click();
  await page.getByText('Nothing needs you').waitFor();
  await reprise.dlq.discard(later);
  await button(page, 'Undo').click();
  await seeRows(page, [taken]);
  await expectStatuses(api, { [earlier]: 'discarded', [later]: 'discarded' });

  await button(page, 'Discarded').click();
  await button(page, 'Restore all matching').click();
  await button(page, 'Restore 2 entries').click();
  await expectStatuses(api, { [earlier]: 'pending', [later]: 'pending' });
});

browserTest(
  'a match that is too large for one request is discarded, undone and replayed whole',
  async ({ onTestFinished }) => {
    const { page, reprise, fail } = await startPanel('operator');
    // The real 50,000 take seconds, and the conformance suite covers them. The page learns the limit from the dry run.
    const { matching } = LIMITS;
    onTestFinished(() => void Object.assign(LIMITS, { matching }));
    Object.assign(LIMITS, { matching: 2 });
    for (let count = 0; count < 5; count++) await fail();
    await page.goto('/');
    await button(page, 'Discard all matching').click();
    await button(page, 'Discard 5 entries').click();
    await page.getByText('Discarded 5 entries.').waitFor();
    await button(page, 'Undo').click();
    await page.getByText('Undid the discard of 5 entries.').waitFor();
    await button(page, 'Replay all matching').click();
    await button(page, 'Replay 5 entries').click();
    await page.getByText('Replaying 5 entries.').waitFor();
    expect((await reprise.dlq.replays()).items).toMatchObject([{ total: 5 }]);
    expect(await reprise.dlq.audit({ action: 'replay_matching', outcome: 'done' })).toMatchObject({ total: 3 });
  },
);

browserTest('a selection is discarded, undone, replayed and removed', async () => {
  const api = await startPanel('admin');
  const { page, reprise, fail } = api;
  const [theirs, mine, other] = [await fail(), await fail(), await fail()];
  const bar = page.getByRole('region', { name: 'Selection' });
  await page.goto('/');
  await page.getByLabel('Select all on this page').check();
  await reprise.dlq.discard(theirs);
  await button(bar, 'Discard').click();
  await page.getByText(`${theirs} has been changed by another action`).waitFor();
  await seeRows(page, []);
  await button(page, 'Undo').click();
  await seeRows(page, [other, mine]);

  await page.getByLabel(`Select ${mine}`).check();
  await button(bar, 'Replay').click();
  await seeRows(page, [other]);
  await page.getByLabel(`Select ${other}`).check();
  await button(bar, 'Remove').click();
  await seeText(page.getByRole('dialog'), 'This is permanent.');
  await button(page, 'Remove for good').click();
  await expectStatuses(api, { [theirs]: 'discarded', [mine]: 'replaying', [other]: undefined });
});

browserTest('Retry waiting takes 50 at a time, and Export downloads what matches', async () => {
  const { page, orders, fail } = await startPanel('operator');
  await Promise.all(Array.from({ length: 52 }, () => orders.addFailed({}, { message: 'Down' })));
  const id = await fail();
  orders.work(() => {});
  await page.goto('/');
  await button(page, 'Retry waiting').click();
  await page.getByText('Retrying 50 entries now. Still waiting: 2.').waitFor();

  await button(page, 'Export').click();
  const [download] = await Promise.all([
    page.waitForEvent('download'),
    page.getByRole('link', { name: 'NDJSON' }).click(),
  ]);
  expect(JSON.parse(await readFile(await download.path(), 'utf8'))).toMatchObject({ id });
  await page.keyboard.press('Escape');
  await page.locator('button:focus', { hasText: 'Export' }).waitFor();
});

for (const verb of ['Discard', 'Replay']) {
  browserTest(`${verb} all matching, if its reply is lost, says so and must be counted again`, async () => {
    const { page, reprise, fail } = await startPanel('operator', { refusals: [502] });
    await fail();
    await page.goto('/');
    await button(page, `${verb} all matching`).click();
    const dialog = page.getByRole('dialog');
    await seeText(dialog, '1 entry matches');
    await page.route('**/*-matching', (route) => route.fetch().then(() => route.fulfill({ status: 502 })), {
      times: 1,
    });
    await button(dialog, `${verb} 1 entry`).click();
    await seeText(dialog, 'may have been carried out');
    expect(await button(dialog, `${verb} 1 entry`).count()).toBe(0);
    expect(await reprise.dlq.stats()).toMatchObject({ pending: 0 });

    await button(dialog, 'Count again').click();
    await seeText(dialog, '0 entries match');
    expect(await button(dialog, `${verb} 0 entries`).isDisabled()).toBe(true);
    await dialog.getByRole('link', { name: 'Audit' }).click();
    await seeText(page.getByRole('table', { name: 'Audit records' }), new RegExp(`${verb} matching.*Done`, 's'));
  });
}

browserTest('a bulk action that moves nothing is not shown as a success', async () => {
  const { page, reprise, fail } = await startPanel('operator');
  const id = await fail();
  await page.goto('/');
  await button(page, 'Discard all matching').click();
  await seeText(page.getByRole('dialog'), '1 entry matches');
  await reprise.dlq.discard(id);
  await button(page, 'Discard 1 entry').click();
  await seeText(page.locator('.toast[data-tone=danger]'), 'No entries moved.');
});
