import { expect } from 'vitest';
import { RawJson } from '../../src/core/jobs/payload.ts';
import { browserTest, expectAccessible, startPanel } from '../support/browser.ts';
import { button, expectStatuses } from './retries-page.ts';
import { seeText } from './see-text.ts';

const EXACT = '{"b":9007199254740993, "a":1.10}';

browserTest('an entry shows each attempt, and its payload keeps its bytes through copy and edit', async () => {
  const { page, reprise, orders } = await startPanel('operator');
  const received: string[] = [];
  orders.work(async (job) => {
    received.push(job.payloadText);
    await job.step('load', () => job.log(`Run ${job.attempt}`));
    await job.step('send', () => {
      if (job.attempt > 2) return;
      job.recordResponse(502, '<h1>Bad Gateway</h1>');
      throw new Error('<script>alert(1)</script>');
    });
  });
  const { id } = await orders.add(new RawJson(EXACT));
  await reprise.advance('1m');
  await page.goto(`/#/jobs/${id}`);
  const latest = page.locator('.timeline > li').first();
  await latest.getByText('Stack').click();
  for (const text of [
    'Attempt 2',
    'Automatic retry',
    'send failed',
    '<script>alert(1)</script>',
    '<h1>Bad Gateway</h1>',
    'Run 2',
    'entry.test.ts',
  ])
    await seeText(latest, text);
  const payload = page.getByRole('figure', { name: 'Payload', exact: true });
  await seeText(page.getByRole('tree'), /b: 9007199254740993\s+a: 1\.10/);
  await expectAccessible(page);

  await button(page, 'Exact').click();
  expect(await payload.textContent()).toBe(EXACT);
  await button(page, 'Copy payload').click();
  await page.getByText('Copied the payload.').waitFor();
  expect(await page.evaluate(() => navigator.clipboard.readText())).toBe(EXACT);

  const edited = EXACT.replace('1.10', '2.50');
  await button(page, 'Edit and replay').click();
  const editor = page.getByRole('textbox', { name: 'Payload' });
  expect(await editor.inputValue()).toBe(EXACT);
  await editor.fill('1, "other": 2');
  await button(page, 'Save and replay').click();
  await seeText(page.getByRole('dialog').getByRole('alert'), 'This is not valid JSON.');
  await editor.fill(edited);
  await button(page, 'Save and replay').click();
  await page.getByRole('heading', { name: 'Payload, revision 1' }).waitFor();
  await reprise.drain();
  expect(received).toEqual([EXACT, EXACT, edited]);
  await seeText(latest, 'Replay by user:operator · revision 1');
  await seeText(page.getByRole('tree'), '2.50');
  await seeText(page.getByRole('list', { name: 'Changes in revision 1' }), /Before:\s+a: 1\.10\s+After:\s+a: 2\.50$/);
  await page.getByText('The original payload').click();
  expect(await page.getByRole('figure', { name: 'The original payload' }).textContent()).toBe(EXACT);
  await seeText(page.getByRole('region', { name: 'Operator actions' }), 'Edit and replay by user:operator');
});

browserTest('a job that never failed is shown, discarded, restored, replayed and removed', async () => {
  const api = await startPanel('admin', { refusals: [404] });
  const { page, reprise, orders } = api;
  const { id } = await orders.add({ hello: 'world' });
  const head = page.locator('.page-head');
  await page.goto(`/#/jobs/${id}`);
  await page.getByText('No attempt has ended yet').waitFor();
  await seeText(head, 'Queued');
  await button(head, 'Discard').click();
  await button(head, 'Restore').click();
  await seeText(head, 'Pending: needs you');

  await reprise.dlq.pauseQueue('orders');
  await button(head, 'Replay').click();
  await seeText(page.getByRole('region', { name: 'Notifications' }), 'is in the paused queue "orders"');
  await reprise.dlq.resumeQueue('orders');
  await button(head, 'Replay').click();
  await seeText(head, 'Replaying');

  await button(head, 'Remove').click();
  await button(page, 'Remove for good').click();
  await page.getByRole('heading', { name: 'Retries' }).waitFor();
  await expectStatuses(api, { [id]: undefined });
  await page.goto(`/#/jobs/${id}`);
  await page.getByText('There is no such job').waitFor();
  await seeText(page.getByRole('region', { name: 'Operator actions' }), 'Remove by user:admin');
});

browserTest('a result that was cut says so', async () => {
  const { page, reprise, orders } = await startPanel('operator');
  orders.work(() => ({ rows: 'x'.repeat(20_000) }));
  const { id } = await orders.add({});
  await reprise.drain();
  await page.goto(`/#/jobs/${id}`);
  await seeText(page.getByRole('figure', { name: 'Result (cut: it was too large to keep)' }), '{"rows":"xxx');
});
