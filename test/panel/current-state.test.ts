import type { Locator, Page } from 'playwright-core';
import { expect } from 'vitest';
import { PermanentError } from '../../src/index.ts';
import { browserTest, expectAccessible, startPanel } from '../support/browser.ts';
import { startReceiver } from '../support/receiver.ts';
import { PASSWORD } from '../support/visitor.ts';
import { waitFor } from '../support/wait-for.ts';
import { button, rowOf, seeRows, skipToNextPoll } from './retries-page.ts';
import { seeText } from './see-text.ts';
import { seedIncident } from './seed-incident.ts';

/** Lets polls fall due until an element shows this text. It needs `page.clock.install()`. */
function seeAfterPolls(page: Page, locator: Locator, text: string | RegExp) {
  return waitFor(async () => {
    await skipToNextPoll(page);
    await waitFor(async () => expect((await locator.allInnerTexts()).join()).toMatch(text), 1000);
  });
}

browserTest('frozen rows keep their places, and show what has become of each', async () => {
  const { page, reprise, orders, fail } = await startPanel('admin', { viewport: { width: 1500, height: 900 } });
  const ids: string[] = [];
  for (let count = 0; count < 8; count++) ids.unshift(await fail({}, { permanent: false, step: 'send_webhook' }));
  await page.clock.install();
  await page.goto('/#/?status=retrying&running=false');
  await page.getByLabel(`Select ${ids[0]}`).check();
  await page.getByRole('columnheader', { name: 'Retries used' }).waitFor();
  const step = await page
    .locator('.entry-step')
    .first()
    .evaluate((cell) => [cell.scrollWidth - cell.clientWidth, cell.clientHeight < 30]);
  expect(step).toEqual([0, true]);

  orders.work(() => Promise.reject(new Error('Still broken')));
  await reprise.advance('2m');
  await seeAfterPolls(page, page.getByRole('table'), /(Pending: needs you.*){8}/s);
  await reprise.dlq.remove(ids[1]);
  await seeAfterPolls(page, rowOf(page, ids[1]), 'Removed');
  expect(await rowOf(page, ids[1]).getByRole('button').count()).toBe(0);
  await seeRows(page, ids);
});

browserTest("a queue's jobs show their current status, and an empty list fills by itself", async () => {
  const { page, reprise, orders } = await startPanel('viewer');
  await page.clock.install();
  await page.goto('/#/queues/orders?status=queued');
  const jobs = page.getByRole('region', { name: 'Jobs' });
  await seeText(jobs, 'No jobs match');
  const { id } = await orders.add(1);
  await seeAfterPolls(page, rowOf(page, id), 'Queued');
  orders.work(() => {});
  await reprise.drain();
  await seeAfterPolls(page, rowOf(page, id), 'Succeeded');
});

browserTest('retries in a paused replay or queue are not said to run by themselves', async () => {
  const { page, reprise, fail } = await startPanel('viewer');
  const { replayId } = await seedIncident(reprise);
  await reprise.dlq.pauseReplay(replayId);
  const waiting = await fail({}, { permanent: false });
  await reprise.dlq.pauseQueue('orders');
  await page.clock.install();
  await page.goto('/#/?status=retrying&running=false');
  const card = page.getByRole('link', { name: 'Waiting to retry 17' });
  await seeText(card, '17 paused');
  await seeText(page.getByRole('main'), `16 entries are held in ${replayId}: the replay is paused`);
  await seeText(rowOf(page, waiting), 'Queue paused');
  expect(await page.getByText('Replay paused').count()).toBe(16);
  await expectAccessible(page);
  await page.goto('/#/queues/invoices');
  await page.getByRole('region', { name: 'Jobs' }).waitFor();
  await seeText(page.getByRole('main'), 'the replay is paused');
  await page.goBack();

  await reprise.dlq.resumeReplay(replayId);
  await reprise.dlq.resumeQueue('orders');
  await seeAfterPolls(page, card, 'Runs by itself');
  expect(await page.getByText(/replay (is )?paused/i).count()).toBe(0);
});

browserTest('a replay that failed is not green, and still lists its entries after a later one', async () => {
  const { page, reprise, orders, fail } = await startPanel('viewer');
  const ids = [await fail(1), await fail(2)].reverse();
  let fixed = 0;
  orders.work(({ payload }) => (payload === fixed ? undefined : Promise.reject(new PermanentError('No'))));
  const replay = async () => {
    const { replayId } = await reprise.dlq.replayMatching({ confirmCount: 2 });
    await reprise.advance('1m');
    return replayId as string;
  };
  const first = await replay();
  fixed = 1;
  const second = await replay();
  await page.goto('/#/replays');
  await seeText(rowOf(page, first).locator('.badge[data-tone=danger]'), 'All failed');
  await seeText(rowOf(page, second).locator('.badge[data-tone=warning]'), 'Some failed');
  await page.getByRole('link', { name: first }).click();
  await page.getByRole('link', { name: 'Entries 2' }).click();
  await seeRows(page, ids);
});

browserTest('a channel is live only if it is neither paused nor failing', async () => {
  const { page, reprise } = await startPanel('viewer');
  const slack = await startReceiver((response) => response.writeHead(410).end());
  for (const name of ['broken', 'stopped', 'working']) reprise.channel(name, { slack: { url: slack.url } });
  await reprise.notifications.test('broken');
  await reprise.drain();
  await reprise.dlq.pauseQueue('reprise:notify:stopped');
  await page.goto('/#/notifications');
  const channels = page.getByRole('table', { name: 'Channels' });
  await seeText(channels, /Failing.*410/s);
  expect(await channels.locator('.badge').allInnerTexts()).toEqual(['Failing', 'Paused', 'Live']);
  await expectAccessible(page);
});

browserTest('an open panel follows a change of role, and says why its session has ended', async () => {
  const { page, reprise, fail } = await startPanel('operator', { refusals: [401, 403] });
  const id = await fail({ card: 'private' });
  const [main, body] = [page.getByRole('main'), page.locator('body')];
  await page.clock.install();
  await page.goto(`/#/jobs/${id}`);
  await seeText(main, 'private');

  await reprise.users.update('operator', { role: 'viewer' });
  await seeAfterPolls(page, body, 'Payloads, responses and logs need the role operator');
  expect(await main.innerText()).not.toMatch(/private|Discard/);
  await reprise.users.update('operator', { role: 'admin' });
  await seeAfterPolls(page, body, /Users and tokens.*private.*Your role has changed from viewer to admin/s);

  await reprise.users.update('operator', { password: `${PASSWORD}!` });
  await seeAfterPolls(page, body, 'signed out because your password was changed');
  await expectAccessible(page);
  await page.getByLabel('Name').fill('operator');
  await page.getByLabel('Password').fill(`${PASSWORD}!`);
  await button(page, 'Sign in').click();
  await seeText(main, 'private');

  await reprise.advance('7d');
  await seeAfterPolls(page, body, 'Your session has expired');
  await page.reload();
  await seeText(body, 'Your session has expired');
});

browserTest("an entry's own page says that its replay or its queue is paused", async () => {
  const { page, reprise, fail } = await startPanel('viewer');
  const { replayId } = await seedIncident(reprise);
  await reprise.dlq.pauseReplay(replayId);
  const [{ id }] = (await reprise.dlq.search({ replayId, status: 'all' })).events;
  const waiting = await fail({}, { permanent: false });
  await reprise.dlq.pauseQueue('orders');
  const badge = page.locator('.page-head .badge');
  await page.clock.install();
  await page.goto(`/#/jobs/${id}`);
  await seeText(badge, 'Replay paused');
  await page.goto(`/#/jobs/${waiting}`);
  await seeText(badge, 'Queue paused');
  await reprise.dlq.resumeQueue('orders');
  await seeAfterPolls(page, badge, 'Waiting to retry');
});

browserTest("a success after an edit does not make a cause's hint say that replays work", async () => {
  const { page, reprise, orders, fail } = await startPanel('operator');
  const [id] = [await fail(), await fail(), await fail()];
  orders.work(() => {});
  await page.goto(`/#/jobs/${id}`);
  await button(page, 'Edit and replay').click();
  await page.getByRole('textbox', { name: 'Payload' }).fill('{"corrected":true}');
  await button(page, 'Save and replay').click();
  await page.getByText('with the new payload').waitFor();
  await reprise.drain();
  await page.goto('/#/');
  const causes = page.getByRole('region', { name: 'Top causes' });
  await seeText(causes, 'Editing the payload has fixed 1');
  expect(await causes.innerText()).not.toContain('Replays have fixed');
});
