import { once } from 'node:events';
import { expect } from 'vitest';
import { browserTest, PHONE, startPanel } from '../support/browser.ts';
import { waitFor } from '../support/wait-for.ts';
import { seeText } from './see-text.ts';
import { seedIncident } from './seed-incident.ts';

browserTest('Insights gives the rates and the steps that fail most, and narrows to a step or a queue', async () => {
  const { page, reprise } = await startPanel('viewer');
  await seedIncident(reprise);
  await reprise.advance('1m');
  await page.goto('/#/insights');
  const main = page.getByRole('main');

  // 16 first attempts fail; the replay then resolves 10, and 2 canaries fail again.
  await seeText(main, /Attempts\s+28\s.*Error rate\s+64\.3%.*Recovery rate\s+62\.5%/s);
  await waitFor(async () => expect(await main.locator('canvas').count()).toBe(4));
  await seeText(page.getByRole('table', { name: 'Steps' }), /send\s+invoices\s+20\s+10\s+50%.*render/s);

  await page.getByRole('link', { name: 'render' }).click();
  await seeText(main, /Only the step render.*Runs\s+28\s.*Error rate\s+28\.6%/s);
  await page.getByRole('button', { name: 'All steps' }).click();
  await seeText(main, /Recovery rate\s+62\.5%/);
  await page.getByRole('button', { name: '7d' }).click();
  await seeText(main, 'in each 3h');
  await page.getByRole('combobox', { name: 'Queue' }).selectOption('orders');
  await seeText(main, 'Nothing ran in the last 7d');
});

browserTest('Insights shows a rare failure, leads to its entry, and reaches 100% once that is resolved', async () => {
  const { page, reprise } = await startPanel('viewer');
  const queue = reprise.queue<number>('mail', { retry: { maxRetries: 0 } });
  queue.work(({ step, payload, attempt }) =>
    step('step-3', () => payload === 0 && attempt === 1 && Promise.reject(new Error('Down'))),
  );
  const [{ id }] = await queue.addMany(Array(3000).keys());
  await reprise.drain();
  await page.goto('/#/insights');
  const main = page.getByRole('main');
  await seeText(main, /Error rate\s+0\.033%.*Recovery rate\s+0%.*step-3/s);
  await page.getByRole('link', { name: 'See entries' }).click();
  await seeText(main, id);

  await reprise.dlq.replay(id);
  await reprise.drain();
  await page.goto('/#/insights');
  await seeText(main, /Recovery rate\s+100%/);
});

browserTest('Insights blames a timeout on the step that was running, and leads to its entries', async () => {
  const { page, reprise } = await startPanel('viewer');
  const queue = reprise.queue('reports', { timeout: '20ms', retry: { maxRetries: 0 } });
  queue.work(async ({ step, signal }) => {
    await step('render', () => signal.aborted || once(signal, 'abort'));
    await step('send', () => signal.throwIfAborted());
  });
  await queue.addMany(Array(6).keys());
  await reprise.drain();
  await page.goto('/#/insights');
  const steps = page.getByRole('table', { name: 'Steps' });
  await seeText(steps, /render\s+reports\s+6\s+6\s+100%.*send\s+reports\s+6\s+0\s+0%/s);
  await steps.getByRole('row', { name: 'render' }).getByRole('link', { name: 'See entries' }).click();
  await waitFor(async () => expect(await page.locator('.entry-step').allInnerTexts()).toEqual(Array(6).fill('render')));
});

browserTest('Audit is filtered through the URL, and recovers from a failed read', async () => {
  const { page, reprise } = await startPanel('viewer', { timezoneId: 'Asia/Tokyo', refusals: [502] });
  const { replayId } = await seedIncident(reprise);
  await reprise.dlq.replayMatching({ confirmCount: 99 }).catch(() => {});
  // Reads fail until the click, or a live update could take the button away first.
  await page.addInitScript("addEventListener('click', () => { window.clicked = true; }, true)");
  await page.route('**/v1/admin/audit*', async (route) =>
    (await page.evaluate('window.clicked')) ? route.continue() : route.fulfill({ status: 502, body: 'Bad gateway' }),
  );
  await page.goto('/#/audit');
  await page.getByRole('button', { name: 'Try again' }).click();
  const main = page.getByRole('main');
  await seeText(main, '1–4 of 4');
  await page.unrouteAll({ behavior: 'wait' });

  await page.getByRole('link', { name: 'user:on-call' }).click();
  await seeText(main, /Replay matching\s+replay_\d+\s+queue invoices\s+See entries.*\s16\s+Done.*1–1 of 1/s);
  expect(await page.getByLabel('Who').inputValue()).toBe('user:on-call');
  expect(await page.getByRole('link', { name: replayId }).getAttribute('href')).toBe(`#/replays/${replayId}`);

  await page.getByRole('link', { name: 'Clear filters' }).click();
  await seeText(main, '1–4 of 4');
  await page.getByLabel('Outcome').selectOption('Refused');
  await page.getByRole('button', { name: 'Filter' }).click();
  await seeText(main, /Refused\s+library.*1–1 of 1/s);

  await page.getByLabel('Before').fill('2020-01-01T09:00');
  await page.getByRole('button', { name: 'Filter' }).click();
  await seeText(main, 'No records match');
  expect(decodeURIComponent(page.url())).toContain('outcome=refused&to=2020-01-01T00:00:00.000Z');
  expect(await page.getByLabel('Before').inputValue()).toBe('2020-01-01T09:00');
});

browserTest('Audit offers halts as a filter, and says which replay was halted and why', async () => {
  const { page, reprise } = await startPanel('viewer');
  const { replayId } = await seedIncident(reprise);
  await page.goto('/#/audit');
  await page.getByLabel('Action').selectOption('Halt replay');
  await reprise.advance('1m');
  await page.getByRole('button', { name: 'Filter' }).click();
  const [halt] = (await reprise.dlq.audit({ action: 'halt_replay' })).items;
  const table = page.getByRole('table', { name: 'Audit records' });
  await seeText(table, new RegExp(`Halt replay\\s+${replayId}.*Done\\s+reprise`, 's'));
  await seeText(table, halt.message);
});

browserTest('Audit offers every action on a session, and takes a target that was pasted with spaces', async () => {
  const { page, reprise } = await startPanel('viewer');
  const { replayId } = await seedIncident(reprise);
  await page.goto('/#/audit');
  await page.getByLabel('Target').fill(` ${replayId} `);
  await page.getByRole('button', { name: 'Filter' }).click();
  await waitFor(() => expect(page.url()).toMatch(new RegExp(`target=${replayId}$`)));
  await seeText(page.getByRole('table', { name: 'Audit records' }), 'Replay matching');
  const actions = await page.getByLabel('Action').getByRole('option').allTextContents();
  expect(actions).toEqual(expect.arrayContaining(['Set up', 'Sign in', 'Sign out', 'Change password']));
});

browserTest("Audit keeps a link's exact time through a change to another filter", async () => {
  const { page } = await startPanel('viewer', { timezoneId: 'America/New_York' });
  // In the second pass of the hour that the clocks repeat.
  const from = '2020-11-01T06:30:00.250Z';
  await page.goto(`/#/audit?from=${from}`);
  await page.getByLabel('Outcome').selectOption('Refused');
  await page.getByRole('button', { name: 'Filter' }).click();
  await page.waitForURL(/outcome=refused/);
  expect(decodeURIComponent(page.url())).toContain(`from=${from}`);
});

browserTest('a page past the end of a list does not say that the list is empty', async () => {
  const { page, reprise } = await startPanel('viewer');
  await seedIncident(reprise);
  for (const path of ['audit', 'replays', 'queues/invoices']) {
    await page.goto('about:blank');
    await page.goto(`/#/${path}?offset=1000`);
    await seeText(page.getByRole('main'), /Nothing on this page\s*None of [1-9]/);
  }
});

browserTest(
  "Audit finds a user by name, names a bulk action's cause, links its entries, and gives a phone the time",
  async () => {
    const { page, reprise, fail } = await startPanel('viewer', { ...PHONE, timezoneId: 'UTC' });
    const [taken, other] = [await fail(), await fail({}, { message: 'Another fault' })];
    const causeId = (await reprise.dlq.get(taken))?.causeId as string;
    await reprise.dlq.as('user:Olga').discardMatching({ filter: { causeId }, confirmCount: 1 });
    await reprise.dlq.as('user:Oleg').discard(other);
    await reprise.dlq.as('user:Oleg').restore(taken);
    const [{ at }] = (await reprise.dlq.audit({ actor: 'user:Olga' })).items;

    await page.goto('/#/audit');
    await page.getByLabel('Who').fill('olga');
    await page.getByRole('button', { name: 'Filter' }).click();
    const main = page.getByRole('main');
    await seeText(main, /Discard matching.*It broke.*user:Olga.*1–1 of 1/s);
    await seeText(main, `${at.toISOString().slice(11, 19)} UTC`);
    await page.getByRole('link', { name: 'See entries' }).click();
    await seeText(main, taken);
    expect(await main.innerText()).not.toContain(other);
  },
);
