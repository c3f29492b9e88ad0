import { gzipSync } from 'node:zlib';
import { expect } from 'vitest';
import { browserTest, expectAccessible, PHONE, startPanel } from '../support/browser.ts';
import { waitFor } from '../support/wait-for.ts';
import { button, expectStatuses, rowOf, seeRows, skipToNextPoll } from './retries-page.ts';
import { seeText } from './see-text.ts';

const HTML = `<img src=x onerror="alert(1)"><h1>502 Bad Gateway</h1>${'long'.repeat(100)} The end.`;

browserTest('the first page shows stored text as text, is accessible, and takes under 250 kB of script', async () => {
  const { page, reprise, fail } = await startPanel();
  const queue = reprise.queue('a/b');
  await queue.add({});
  const id = await fail({}, { message: HTML, step: 'send' }, 'a/b');
  const scripts: Promise<Buffer>[] = [];
  page.on('response', (response) => response.request().resourceType() === 'script' && scripts.push(response.body()));
  await page.goto('/');
  await seeText(rowOf(page, id), '<h1>502 Bad Gateway</h1>');
  await seeText(page.locator('.notice'), '1 job is held in a/b for');
  await page.getByRole('img', { name: '1 failed attempt in the last 1h' }).locator('canvas').waitFor();
  await seeText(page.getByRole('region', { name: 'Top causes' }), 'look at step "send"');
  expect(await page.locator('main img').count()).toBe(0);
  expect(await page.getByRole('link', { name: 'a/b', exact: true }).getAttribute('href')).toBe('#/queues/a%2Fb');

  const sizes = (await Promise.all(scripts)).map((script) => gzipSync(script).length);
  expect(sizes.length).toBeGreaterThan(1);
  expect(sizes.reduce((sum, size) => sum + size)).toBeLessThan(250_000);

  await page.getByLabel(`Select ${id}`).check();
  await expectAccessible(page);
  await page.getByLabel(`Select ${id}`).uncheck();
  await page.keyboard.press('Tab');
  await page.keyboard.press('Tab');
  await seeText(page.getByRole('tooltip'), HTML);
});

browserTest('cards, status buttons, search, filters and paging are all kept in the URL', async () => {
  const { page, reprise, fail } = await startPanel('admin', { refusals: [400], timezoneId: 'Asia/Tokyo' });
  reprise.queue('a/b');
  const first = await fail({ user_id: 'u 1&2' }, {}, 'a/b');
  const second = await fail({}, { step: 'send' });
  const waiting = await fail({}, { permanent: false });
  const query = () => Object.fromEntries(new URLSearchParams(page.url().split('?')[1]));
  await page.goto('/#/?limit=1');
  await seeRows(page, [second]);
  await button(page, 'Next page').click();
  await seeRows(page, [first]);

  await page.goto('/#/');
  await page.getByRole('searchbox').fill('u 1&2');
  await page.keyboard.press('Enter');
  await seeRows(page, [first]);
  expect(query()).toEqual({ q: 'u 1&2', status: 'all' });
  await page.getByRole('link', { name: 'Waiting to retry 1' }).click();
  await seeRows(page, [waiting]);
  await seeText(rowOf(page, waiting), '0/1');
  await page.getByRole('link', { name: 'Last 24h 3' }).click();
  await seeRows(page, [waiting, second, first]);

  await button(page, 'Filters').click();
  await page.getByLabel('Queue').fill('a/b');
  await page.getByLabel('From').fill('2020-01-01T09:00');
  await button(page, 'Apply').click();
  await page.reload();
  await seeRows(page, [first]);
  expect(query()).toEqual({
    status: 'all',
    queue: 'a/b',
    from: '2020-01-01T00:00:00.000Z',
    time_field: 'first_failed_at',
  });
  await button(page, 'Remove filter Queue: a/b').click();
  await button(page, 'Pending').click();
  await seeRows(page, [second, first]);

  await page.goto('/#/?qeueu=orders');
  await seeText(page.locator('.card [role=alert]'), 'qeueu');
  expect(await button(page, 'Discard all matching').isDisabled()).toBe(true);
});

browserTest('a row is retried, discarded and restored by keyboard, and stays in place meanwhile', async () => {
  const api = await startPanel('operator');
  const { page, reprise, orders, fail } = api;
  const [older, newer] = [await fail(), await fail()];
  orders.work(() => {});
  await page.goto('/');
  await page.getByLabel(`Select ${newer}`).focus();
  for (let stop = 0; stop < 4; stop++) await page.keyboard.press('Tab');
  await page.getByText('Live, with rows kept in place').waitFor();
  await page.keyboard.press('Enter');
  await seeText(rowOf(page, newer), 'Discarded');
  await seeRows(page, [newer, older]);
  await page.locator('[aria-label^=Restore]:not([aria-disabled])').waitFor();
  await page.keyboard.press('Enter');
  await seeText(rowOf(page, newer), 'Pending: needs you');

  await button(page, `Retry ${older}`).click();
  await seeText(rowOf(page, older), 'Replaying');
  await reprise.drain();
  await expectStatuses(api, { [older]: 'resolved', [newer]: 'pending' });
  await button(page, 'All').click();
  await seeText(rowOf(page, older), 'Resolved');
  expect(await rowOf(page, older).getByRole('button').count()).toBe(0);
});

browserTest('live updates hold rows under the pointer, keep a selection, and stop when paused or hidden', async () => {
  const { page, fail } = await startPanel();
  const seePending = (count: number) =>
    waitFor(async () => {
      await skipToNextPoll(page);
      expect(await page.getByRole('link', { name: `Pending ${count}` }).count()).toBe(1);
    });
  const first = await fail();
  await page.clock.install();
  await page.goto('/');
  await rowOf(page, first).hover();
  await page.getByText('Live, with rows kept in place').waitFor();
  const place = await rowOf(page, first).boundingBox();
  const second = await fail({}, { message: 'Another cause' });
  const listed = page.waitForResponse(
    async (reply) => /dlq\?/.test(reply.url()) && (await reply.text().catch(() => '')).includes(second),
  );
  await seePending(2);
  await listed;
  await page.getByLabel(`Select ${first}`).check();
  expect(await rowOf(page, first).boundingBox()).toEqual(place);
  await button(page, 'Refresh').click();
  await seeRows(page, [second, first]);
  expect(await page.getByLabel(`Select ${first}`).isChecked()).toBe(true);
  await button(page, 'Clear selection').click();
  await page.mouse.move(0, 0);
  const third = await fail();
  await seePending(3);
  await seeRows(page, [third, second, first]);

  // Counted inside the page, where a request is seen the moment it is made.
  const requestsInMinutes = async () => {
    await page.evaluate('window.asked = 0');
    for (let minute = 0; minute < 3; minute++) await skipToNextPoll(page);
    return page.evaluate('window.asked');
  };
  // A pause does not stop the check of the session.
  await page.evaluate(`{
    const real = fetch;
    window.fetch = (url, init) => (url === 'v1/session' || window.asked++, real(url, init));
  }`);
  await button(page, 'Pause live updates').click();
  expect(await requestsInMinutes()).toBe(0);
  await button(page, 'Resume live updates').click();
  await waitFor(async () => expect(await requestsInMinutes()).toBeGreaterThan(0));
  await page.evaluate(() => Object.defineProperty(document, 'visibilityState', { value: 'hidden' }));
  expect(await requestsInMinutes()).toBe(0);
});

browserTest('a viewer on a phone can look, but gets no actions and no payload', async () => {
  const { page, fail } = await startPanel('viewer', PHONE);
  const id = await fail({ card: 'private' }, { message: HTML });
  const overflow = () => page.evaluate(() => document.documentElement.scrollWidth > innerWidth);
  const controls = page.getByRole('button', {
    name: /^(Retry( job| waiting)|(Replay|Discard|Remove|Export|Edit|Copy)\b)/,
  });
  await page.goto('/');
  await seeRows(page, [id]);
  await page.locator('.causes').waitFor();
  expect([await controls.count(), await page.getByRole('checkbox').count(), await overflow()]).toEqual([0, 0, false]);
  const emptyCell = page.locator('td[data-label="Next retry"]');
  expect([await emptyCell.textContent(), await emptyCell.isVisible()]).toEqual(['', false]);

  await page.getByText(id).click();
  await page.getByText('Payloads, responses and logs need the role operator.').waitFor();
  expect([await controls.count(), await page.getByText('private').count(), await overflow()]).toEqual([0, 0, false]);

  await button(page, 'Menu').click();
  expect(await page.getByRole('link', { name: 'Users and tokens' }).count()).toBe(0);
  await page.getByRole('dialog').getByRole('link', { name: 'Retries' }).click();
  await seeRows(page, [id]);
  expect(await page.getByRole('dialog').count()).toBe(0);
});
