import { expect } from 'vitest';
import { browserTest, startPanel } from '../support/browser.ts';

browserTest('an operator sees that fields are hidden, and is not offered what would be refused', async () => {
  const { page, reprise, fail } = await startPanel('operator', { refusals: [403] });
  reprise.queue('signups', { redact: ['email'] });
  const id = await fail(
    { email: 'ann@shop.example', city: 'Oslo' },
    { message: 'ann@shop.example bounced' },
    'signups',
  );

  await page.goto(`/#/jobs/${id}`);
  await page.getByText('[redacted] bounced').first().waitFor();
  await page.getByText('Oslo').first().waitFor();
  expect(await page.content()).not.toContain('ann@');
  expect(await page.getByRole('button', { name: 'Edit and replay' }).count()).toBe(0);

  await page.goto('/#/?where=email~ann');
  await page.getByText('needs the role admin').first().waitFor();
  await page.goto('/#/');
  await page.getByRole('button', { name: 'Export' }).click();
  await page.getByRole('link', { name: 'CSV' }).waitFor();
  expect(await page.getByRole('link', { name: 'NDJSON' }).count()).toBe(0);
});
