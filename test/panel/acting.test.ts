import { readFile } from 'node:fs/promises';
import { expect, test } from 'vitest';
import { keepLineEnds } from '../../panel/src/pages/entry/keep-line-ends.ts';
import { RawJson } from '../../src/core/jobs/payload.ts';
import { browserTest, expectAccessible, PHONE, startPanel } from '../support/browser.ts';
import { button, expectStatuses, rowOf, seeRows } from './retries-page.ts';
import { seeText } from './see-text.ts';

browserTest('an edit warns of another one, outlasts Escape, and keeps its line ends and search keys', async () => {
  const { page, reprise, orders } = await startPanel('operator', { refusals: [409] });
  orders.work(() => Promise.reject(new Error('Down')));
  const original = new RawJson('{\r\n"user_id": "old"\r\n}');
  const { id } = await orders.addFailed(original, { message: 'Down', permanent: true });
  await page.goto(`/#/jobs/${id}`);
  await button(page, 'Edit and replay').click();
  const editor = page.getByRole('textbox', { name: 'Payload' });
  await editor.fill('{\n"user_id": "mine"\n}');
  for (const key of ['ArrowLeft', 'ArrowLeft']) await editor.press(key);
  await editor.pressSequentially(',\n"n": 1');
  for (let press = 0; press < 5; press++) await page.keyboard.press('Escape');
  await button(page, 'Keep editing').click();

  // The other operator's correction arrives just ahead of this one.
  await page.route(
    '**/replay',
    async (route) => {
      await reprise.dlq.as('user:olga').replay(id, { payload: { user_id: 'theirs' } });
      await reprise.drain();
      await route.continue();
    },
    { times: 1 },
  );
  await button(page, 'Save and replay').click();
  await seeText(page.getByRole('dialog'), /user:olga saved this payload.*"theirs"/s);
  expect(await reprise.job(id)).toMatchObject({ payload: { user_id: 'theirs' } });
  expect(await button(page, 'Save and replay').isDisabled()).toBe(true);
  await expectAccessible(page);
  await page.getByLabel('Save my edit anyway').check();
  await button(page, 'Save and replay').click();
  await seeText(page.getByRole('region', { name: 'Details' }), /payload.user_id\s+mine/);
  expect((await reprise.job(id))?.payloadText).toBe('{\r\n"user_id": "mine",\r\n"n": 1\r\n}');

  await reprise.drain();
  await button(page, 'Edit and replay').click();
  await editor.fill('{}');
  await page.keyboard.press('Escape');
  await button(page, 'Close without saving').click();
  await editor.waitFor({ state: 'detached' });
  await page.locator('button:focus', { hasText: 'Edit and replay' }).waitFor();
});

test.each([
  ['a\r\nb\nc\rd', 'a\nb\nc\nd', 'a\r\nb\nc\rd'],
  ['a\r\nb\nc\rd', 'a\nnew\nb\nc\nd', 'a\r\nnew\nb\nc\rd'],
  ['a\r\nb\nc\rd', 'b\nc\nd', 'b\nc\rd'],
  ['a\r\nb', 'a\nb\nc\n', 'a\r\nb\r\nc\r\n'],
  ['a', 'a\nb', 'a\nb'],
])('the line ends of %j outlast the edit %j', (original, edited, expected) => {
  expect(keepLineEnds(original, edited)).toBe(expected);
});

browserTest("Undo makes retries wait again, and leaves someone else's later discard alone", async () => {
  const api = await startPanel('operator');
  const { page, reprise, fail } = api;
  const [mine, theirs] = [await fail({}, { permanent: false }), await fail({}, { permanent: false })];
  const before = await reprise.job(mine);
  const discardAgain = () => reprise.dlq.undo(theirs).then(() => reprise.dlq.discard(theirs));
  await page.goto('/#/?status=retrying');
  await page.getByLabel('Select all on this page').check();
  await button(page.getByRole('region', { name: 'Selection' }), 'Discard').click();
  await page.getByText('Discarded 2 entries.').waitFor();
  await discardAgain();
  await button(page, 'Undo').click();
  await page.getByText(`${theirs} has been changed by another action`).waitFor();
  await expectStatuses(api, { [mine]: 'retrying', [theirs]: 'discarded' });

  await reprise.dlq.undo(theirs);
  await button(page, 'Discard all matching').click();
  await button(page, 'Discard 2 entries').click();
  await page.getByText('Discarded 2 entries.').waitFor();
  await discardAgain();
  await button(page, 'Undo').click();
  await page.getByText('Undid the discard of 1 entry. 1 entry had changed since the discard.').waitFor();
  await expectStatuses(api, { [theirs]: 'discarded' });
  expect(await reprise.job(mine)).toEqual(before);
});

browserTest('the selection bar is one Tab away, restores discarded entries, and is what Export takes', async () => {
  const api = await startPanel('operator');
  const { page, reprise, fail } = api;
  const [third, second, first] = [await fail(), await fail(), await fail()];
  await reprise.dlq.discardMany([first, second, third]);
  await page.goto('/#/?status=discarded');
  await seeRows(page, [first, second, third]);
  const bar = page.getByRole('region', { name: 'Selection' });
  const focusAfter = async (...keys: string[]) => {
    for (const key of keys) await page.keyboard.press(key);
    return page.evaluate(() => document.activeElement?.ariaLabel ?? document.activeElement?.textContent);
  };
  await page.getByLabel(`Select ${first}`).focus();
  expect(await focusAfter('Space', 'Tab')).toBe('Replay');
  expect(await focusAfter('Shift+Tab')).toBe(`Select ${first}`);
  expect(await focusAfter('ArrowDown', 'Space', 'Tab', 'Tab')).toBe('Restore');
  expect(await focusAfter('Tab', 'Tab')).toContain(second);
  expect(await button(bar, 'Discard').count()).toBe(0);

  await button(page, 'Export').click();
  await seeText(page.getByRole('dialog'), 'Export the selection: 2 entries');
  const [download] = await Promise.all([
    page.waitForEvent('download'),
    page.getByRole('link', { name: 'NDJSON' }).click(),
  ]);
  const lines = (await readFile(await download.path(), 'utf8')).trim().split('\n');
  expect(lines.map((line) => JSON.parse(line).id)).toEqual([second, first]);
  await page.keyboard.press('Escape');
  await button(bar, 'Restore').click();
  await expectStatuses(api, { [first]: 'pending', [second]: 'pending', [third]: 'discarded' });
});

browserTest('on a phone, buttons fit a finger, and the menu leaves toasts within reach', async () => {
  const api = await startPanel('admin', PHONE);
  const { page, fail } = api;
  const [id] = [await fail(), await fail()];
  await page.goto('/#/?status=all&queue=orders');
  await button(page, `Discard ${id}`).click();
  await page.getByLabel('Select all on this page').check();
  await button(page, 'Undo').waitFor();
  const misfits = await page
    .locator('button:visible')
    .evaluateAll((buttons) =>
      buttons
        .filter((one) => one.getBoundingClientRect().height < 44 || one.getBoundingClientRect().right > innerWidth)
        .map((one) => one.outerHTML),
    );
  expect(misfits).toEqual([]);
  await button(page, 'Menu').click();
  await button(page, 'Undo').click();
  await expectStatuses(api, { [id]: 'pending' });
});

browserTest('Retry on a paused queue says that the entries wait', async () => {
  const { page, reprise, fail } = await startPanel('operator');
  const [id] = [await fail({}, { permanent: false }), await fail({}, { permanent: false })];
  await reprise.dlq.pauseQueue('orders');
  await page.goto('/#/?status=retrying');
  await button(page, `Retry ${id}`).click();
  await page.getByText(`Made ${id} due. orders is paused, so its jobs wait until it is resumed.`).waitFor();
  await button(page, 'Retry waiting').click();
  await page.getByText('Made 1 entry due. orders is paused').waitFor();
});

browserTest('a refused field is named in a plain sentence', async () => {
  const { page } = await startPanel('admin', { refusals: [400] });
  await page.goto('/#/access');
  await button(page, 'New token').click();
  await page.getByLabel('Name').fill('  ');
  await button(page, 'Create token').click();
  await seeText(page.getByRole('dialog').getByRole('alert'), /^Name must not be empty\.$/);
});

browserTest('the selection bar leaves alone an entry that someone has acted on since it was selected', async () => {
  const api = await startPanel('admin');
  const { page, reprise, fail } = api;
  const bar = page.getByRole('region', { name: 'Selection' });
  const [mine, theirs] = [await fail(), await fail()];
  await page.goto('/#/?status=all');
  await page.getByLabel('Select all on this page').check();
  await reprise.dlq.replay(theirs, { payload: { corrected: true } });
  await button(bar, 'Discard').click();
  await page.getByText(`${theirs} has been changed by another action`).waitFor();
  await expectStatuses(api, { [mine]: 'discarded', [theirs]: 'replaying' });

  await seeText(rowOf(page, mine), 'Discarded');
  await seeText(rowOf(page, theirs), 'Replaying');
  await page.getByLabel('Select all on this page').check();
  await reprise.dlq.restore(mine);
  await button(bar, 'Remove').click();
  await page
    .getByRole('dialog')
    .getByRole('button', { name: /^Remove/ })
    .click();
  await page.getByText(`${mine} has been changed by another action`).waitFor();
  await expectStatuses(api, { [mine]: 'pending', [theirs]: undefined });
});
