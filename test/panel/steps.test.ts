import { expect } from 'vitest';
import { checkout } from '../conformance/steps/checkout.ts';
import { browserTest, expectAccessible, startPanel } from '../support/browser.ts';
import { button } from './retries-page.ts';
import { seeText } from './see-text.ts';

async function withDeadLetters(count: number, options: object = {}) {
  const panel = await startPanel('operator');
  const shop = checkout(panel, options);
  const added = await shop.queue.addMany(Array(count).fill({}));
  await panel.reprise.drain();
  shop.broken.clear();
  shop.calls.length = 0;
  return { ...panel, ...shop, id: added[0]?.id };
}

browserTest('an entry shows which steps are done, and is replayed from the one that is chosen', async () => {
  const { page, reprise, id, names } = await withDeadLetters(1);
  await page.goto(`/#/jobs/${id}`);
  await seeText(page.getByRole('table', { name: 'Steps' }), /charge\s*Done\s*\{"callNumber":1\}.*mail\s*Not done/s);
  await seeText(page.getByRole('main'), 'A replay starts at mail. Done, and will be skipped: charge, invoice.');
  await expectAccessible(page);

  await button(page, 'Replay from a step').click();
  const dialog = page.getByRole('dialog');
  await dialog.getByLabel('Start from').selectOption({ label: 'The step invoice' });
  await seeText(dialog, 'will run again: invoice. Done, and will be skipped: charge.');
  await dialog.getByRole('button', { name: 'Replay', exact: true }).click();
  await dialog.waitFor({ state: 'hidden' });
  await reprise.drain();
  expect(names()).toEqual(['invoice', 'mail']);
});

browserTest('a bulk replay says which steps it will run again, and can restart', async () => {
  const { page, reprise, names } = await withDeadLetters(2);
  await page.goto('/#/?status=pending');
  await page.getByRole('button', { name: /^Replay all/ }).click();
  const dialog = page.getByRole('dialog');
  await seeText(dialog, 'Done, and will be skipped: charge (2), invoice (2).');
  await dialog.getByLabel('Start from').selectOption({ label: 'The beginning' });
  await seeText(dialog, 'will run again: charge (2), invoice (2).');
  await dialog.getByRole('button', { name: 'Replay 2 entries' }).click();
  await dialog.waitFor({ state: 'hidden' });
  await reprise.advance('1m');
  expect(names().filter((name) => name === 'charge')).toHaveLength(2);
});

browserTest('without resume, the panel warns that a replay repeats steps', async () => {
  const { page, id } = await withDeadLetters(1, { resume: false });
  await page.goto(`/#/jobs/${id}`);
  await seeText(page.getByRole('main'), /from the first step\. Succeeded before, and will run again: charge, invoice/);
  expect(await button(page, 'Replay from a step').count()).toBe(0);

  await page.goto('/#/?status=pending');
  await page.getByRole('checkbox', { name: new RegExp(`${id}`) }).check();
  await seeText(page.getByRole('region', { name: 'Selection' }), 'A replay repeats steps');
});

browserTest("a row's Retry asks first if it would repeat a step", async () => {
  const { page, reprise, id, names } = await withDeadLetters(1, { resume: false });
  await page.goto('/#/?status=pending');
  await button(page, `Retry ${id}`).click();
  const dialog = page.getByRole('dialog');
  await seeText(dialog, 'Succeeded before, and will run again: charge, invoice.');
  expect(await reprise.job(id)).toMatchObject({ status: 'pending' });
  await dialog.getByRole('button', { name: 'Retry', exact: true }).click();
  await dialog.waitFor({ state: 'hidden' });
  await reprise.drain();
  expect(names()).toEqual(['charge', 'invoice', 'mail']);
});

browserTest("a row's Retry does not ask if the steps that are done will be skipped", async () => {
  const { page, reprise, id } = await withDeadLetters(1);
  await page.goto('/#/?status=pending');
  await button(page, `Retry ${id}`).click();
  await expect.poll(async () => (await reprise.job(id))?.status, { timeout: 10_000 }).toBe('replaying');
});
