import { expect } from 'vitest';
import { PermanentError, RawJson } from '../../src/index.ts';
import { browserTest, expectAccessible, PHONE, signedInPage, startPanel } from '../support/browser.ts';
import { numbers } from '../support/live-reprise.ts';
import { button, rowOf, seeRows } from './retries-page.ts';
import { seeText } from './see-text.ts';

browserTest('a field of the tree becomes a filter or a column, by mouse or by keyboard', async () => {
  const { page, orders } = await startPanel('operator');
  const fail = async (text: string) => (await orders.addFailed(new RawJson(text), new PermanentError('No'))).id;
  const first = await fail('{"id":9007199254740993,"a.b":" <b>x","items":[{"sku":"A"},{"sku":"B"}]}');
  const second = await fail('{"id":9007199254740992,"items":[{"sku":"B"}]}');
  const field = (text: string) => page.getByRole('treeitem').filter({ hasText: text });

  for (const text of ['id: 9007199254740993', 'a.b: " <b>x"']) {
    await page.goto(`/#/jobs/${first}`);
    await field(text).getByText(text).click();
    await seeRows(page, [first]);
  }

  await page.goto(`/#/jobs/${first}`);
  await field('id:').focus();
  for (const key of ['End', 'ArrowLeft', 'ArrowLeft']) await page.keyboard.press(key);
  expect(await field('sku: "B"').count()).toBe(0);
  for (const key of ['ArrowRight', 'ArrowRight', 'Enter']) await page.keyboard.press(key);
  await button(page, 'Remove filter Payload: items.*.sku=B').waitFor();
  await seeRows(page, [second, first]);

  await page.goto(`/#/jobs/${first}`);
  await field('id:').focus();
  for (const key of ['Tab', 'Enter']) await page.keyboard.press(key);
  await seeText(rowOf(page, second), '9007199254740992');
  await button(page, 'Payload columns').click();
  await button(page, '+ items.*.sku').click();
  await page.getByLabel('Field 3').fill('["a.b"]');
  await expectAccessible(page);
  await button(page, 'Apply').click();
  await page.reload();
  await seeText(rowOf(page, first), /9007199254740993\s+"A", "B"\s+" <b>x"/);
  await seeText(rowOf(page, second), /"B"\s+missing/);
  await expectAccessible(page);
});

browserTest('a long list and a deep payload render only the rows that are open', async () => {
  const { page, orders } = await startPanel('operator', PHONE);
  const deep = numbers(250).reduce<unknown>((inner) => ({ inner }), 'the end');
  const { id } = await orders.add({ list: numbers(100_000), note: 'x'.repeat(200_000), deep });
  await page.goto(`/#/jobs/${id}`);
  const rows = page.getByRole('treeitem');
  await rows.getByText('[100,000 items]').click();
  await rows.getByText('Show 100 more of 99,900').click();
  await rows.getByText('Show 100 more of 99,800').waitFor();
  expect(await rows.count()).toBeLessThan(400);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(PHONE.viewport.width);
});

browserTest('a bad condition is marked at its place, and an empty search offers wider ones', async () => {
  const { page, fail } = await startPanel('operator');
  const id = await fail({ total: 150, note: 'in-the-payload' }, { message: 'The Gateway is down' });
  await fail({ total: 5 });
  await page.goto('/');
  const search = async (text: string) => {
    await page.getByRole('searchbox').fill(text);
    await page.keyboard.press('Enter');
  };
  await page.getByLabel('Look in').selectOption('Payload field');
  await search('total>many');
  await seeText(page.locator('.search-problem'), 'At character 7, expected a number');
  expect(await page.locator('mark').innerText()).toBe('m');
  await expectAccessible(page);
  await search('total>100');
  await seeRows(page, [id]);
  await button(page, 'Filters').click();
  await page.getByLabel('Payload condition 2').fill('note=(');
  await page.getByLabel('Payload condition 3').fill('a..b');
  await button(page, 'Apply').click();
  await seeText(page.getByRole('dialog').getByRole('alert'), 'At character 3');
  await page.getByLabel('Payload condition 3').fill('');
  await button(page, 'Apply').click();
  await page.getByText('Only pending entries were looked at.').waitFor();
  await button(page, 'Remove filter Payload: note=(').click();
  await seeRows(page, [id]);

  await button(page, 'Clear filters').click();
  await page.getByLabel('Look in').selectOption('Id');
  await search('in-the-payload');
  await button(page, 'Look inside the payloads of all jobs').click();
  await page.locator('.wider-searches').getByRole('link', { name: id }).waitFor();
  await expectAccessible(page);
  await page.getByLabel('Look in').selectOption('Error or reply');
  await button(page, 'Remove filter Search: in-the-payload').click();
  await page.getByLabel('Look in').selectOption('Id');
  await search('gateway');
  await page.getByRole('link', { name: 'Look in errors and replies' }).click();
  await seeRows(page, [id]);
});

browserTest("a viewer sees a cause and a shared link's list without their contents or controls", async () => {
  const api = await startPanel('operator');
  api.orders.work((job) => {
    job.recordResponse(422, '{"error":"A private reason"}');
    throw new Error('It was refused');
  });
  const { id } = await api.orders.add({ card: 'private payload' });
  await api.reprise.advance('1m');
  // The page fails the test if it makes a request that is refused.
  const page = await signedInPage(api, 'viewer');
  await page.goto('/#/?column=card');
  await seeRows(page, [id]);
  expect(await page.getByRole('main').innerText()).not.toMatch(/private|\bcard|Payload/);
  await page.getByRole('region', { name: 'Top causes' }).getByRole('link', { name: 'It was refused' }).click();
  await page.getByText('Payloads, replies and clues need the role operator.').waitFor();
  expect(await page.getByRole('main').innerText()).not.toContain('private');
  expect(await page.getByRole('main').getByRole('button').allInnerTexts()).toEqual([]);
  await expectAccessible(page);
});

browserTest('a fix needs a preview, keeps its digits, and its replay explains what was rejected', async () => {
  const { page, reprise, orders, fail } = await startPanel('operator', { refusals: [400] });
  const [, odd] = [await fail({ mail: 'a@example.com' }), await fail({ other: 1 })];
  const received: string[] = [];
  orders.work((job) => void received.push(job.payloadText));
  const dialog = page.getByRole('dialog');
  await page.goto('/');
  await button(page, 'Replay all matching').click();
  await button(dialog, 'Fix the payloads first').click();
  await button(dialog, 'Preview').click();
  await dialog.getByText('expected the name of a field').waitFor();

  await button(dialog, 'JSON').click();
  await dialog.getByRole('textbox', { name: 'Patch' }).fill('[{"op":"rename"}]');
  await button(dialog, 'Preview').click();
  await seeText(dialog.getByRole('alert'), '"op" in operation 0 of the patch must be');

  await button(dialog, 'Form').click();
  await dialog.getByLabel('Field', { exact: true }).fill('mail');
  await dialog.getByLabel('Change', { exact: true }).selectOption('Rename to');
  await dialog.getByLabel('Other field').fill('email');
  await button(dialog, 'Preview').click();
  await dialog.getByText('It would stay pending.').waitFor();
  await button(dialog, 'Add a change').click();
  await dialog.getByLabel('Field', { exact: true }).last().fill('id');
  await dialog.getByLabel('Change', { exact: true }).last().selectOption('Set to number');
  await dialog.getByLabel('Value').fill('9007199254740993');
  await button(dialog, 'Preview').click();
  await button(dialog, 'Fix and replay 2 entries').click();
  await button(page, 'Watch').click();
  await reprise.advance('1m');
  expect(received).toEqual(['{"email":"a@example.com","id":9007199254740993}']);
  await page.getByText('Some rejected').waitFor();
  await page.getByRole('table', { name: 'Rejections' }).getByRole('link', { name: odd }).waitFor();
  await expectAccessible(page);
  await page.getByRole('link', { name: 'pending entries' }).click();
  await seeRows(page, [odd]);
});

browserTest("an outage's page says that the payloads are not the problem, and when it is replayed", async () => {
  const { page, reprise } = await startPanel('operator');
  const mail = reprise.queue<{ n: number }>('mail', { retry: { maxRetries: 0 }, breaker: false, autoReplay: true });
  let isDown = false;
  mail.work(() => {
    if (isDown) throw new Error('The mail server is down');
  });
  for (isDown of [false, true]) {
    await mail.addMany(numbers(60).map((n) => ({ n })));
    await reprise.drain();
  }
  await page.goto(`/#/causes/${(await reprise.dlq.causes()).items[0].id}`);
  await seeText(page.getByRole('region', { name: 'Clues' }), 'probably not the problem');
  await page.getByText('Reprise will replay this cause by itself.').waitFor();
});
