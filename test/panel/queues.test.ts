import { expect, test } from 'vitest';
import { retryInWords } from '../../panel/src/pages/queues/policy-words.ts';
import { browserTest, startPanel } from '../support/browser.ts';
import { seeText } from './see-text.ts';

const MINUTE = 60_000;

test.each([
  ['No retries', [], 0],
  ['1 retry, after 1m', [MINUTE, 5 * MINUTE], 1],
  ['3 retries, after 1m, 5m and 1h', [MINUTE, 5 * MINUTE, 60 * MINUTE], 3],
  ['9 retries, after 1m and 5m, then every 5m', [MINUTE, 5 * MINUTE], 9],
  ['48 retries, every 30m, within 1d of the first failure', [30 * MINUTE], 48, 1440 * MINUTE],
  ['7 retries, after 1s, 2s, 3s, 4s, 5s … 7s', [1000, 2000, 3000, 4000, 5000, 6000, 7000], 7],
  ['10 retries, after 1s and doubling up to 1h', { base_ms: 1000, factor: 2, max_ms: 60 * MINUTE }, 10],
])('a policy reads "%s"', (words, waits, max_retries, ttl_ms = null) => {
  expect(retryInWords({ waits, max_retries, ttl_ms, jitter: 0 })).toBe(words);
});

browserTest('the list shows depth, policy, breaker and workers, and pauses and resumes a queue', async () => {
  const { page, reprise, orders } = await startPanel('operator');
  await orders.addMany([1, 2, 3]);
  const partner = reprise.queue('partner', { breaker: true, rateLimit: { max: 1000, per: '1s' } });
  partner.work(() => Promise.reject(Object.assign(new Error('Down'), { code: 503 })));
  await partner.addMany(Array(10).keys());
  await reprise.advance('1s');
  await page.goto('/#/queues');
  const row = (name: string) => page.getByRole('table', { name: 'Queues' }).getByRole('row', { name });

  await seeText(row('partner'), /Breaker open.*At most 1,000 in 1s.*Opened by: Down/s);
  await seeText(row('orders'), /No worker.*1 retry, after 1m/s);
  await seeText(page.getByRole('main'), /3 jobs are held.*orders.*no worker serves it/s);
  await seeText(page.getByRole('table', { name: 'Workers' }), new RegExp(`${process.pid}\\s+partner`));

  await row('orders').getByRole('button', { name: 'Pause' }).click();
  await seeText(row('orders'), 'Paused');
  expect((await reprise.dlq.queue('orders')).paused).toBe(true);
  await row('orders').getByRole('button', { name: 'Resume' }).click();
  await row('orders').getByRole('button', { name: 'Pause' }).waitFor();
  expect((await reprise.dlq.queue('orders')).paused).toBe(false);

  await row('partner').getByRole('link', { name: 'partner' }).click();
  await seeText(page.getByRole('alert'), /breaker was opened by this error: Down/);
});

browserTest("a queue's jobs are paged, filtered and searched, whatever its name", async () => {
  const { page, reprise } = await startPanel('operator', { refusals: [404] });
  const name = 'a/b ?#%25';
  const queue = reprise.queue(name);
  await queue.addMany(Array(60).keys());
  const failed = await queue.addFailed('a needle', { message: 'It broke', permanent: true });
  await page.goto('/#/queues');
  await page.getByRole('table', { name: 'Queues' }).getByRole('link', { name }).click();
  const jobs = page.getByRole('region', { name: 'Jobs' });

  await seeText(jobs, '1–50 of 61');
  await jobs.getByRole('button', { name: 'Next page' }).click();
  await seeText(jobs, '51–61 of 61');
  await jobs.getByLabel('Search jobs').fill('needle');
  await page.keyboard.press('Enter');
  await seeText(jobs, '1–1 of 1');
  expect(await jobs.getByRole('link').getAttribute('href')).toBe(`#/jobs/${failed.id}`);
  await jobs.getByRole('button', { name: 'Queued' }).click();
  await seeText(jobs, 'No jobs match');

  await page.getByRole('button', { name: 'Pause' }).click();
  await seeText(page.getByRole('main'), /60 jobs are held.*is paused/s);
  expect((await reprise.dlq.queue(name)).paused).toBe(true);

  await page.goto('/#/queues/ordres');
  await seeText(page.getByRole('alert'), 'There is no queue "ordres"');
});
