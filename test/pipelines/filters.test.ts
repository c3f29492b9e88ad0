import { expect, test } from 'vitest';
import { PermanentError } from '../../src/index.ts';
import { cliIn } from '../cli/run-cli.ts';
import { idsOf } from '../conformance/instance.ts';
import { button, seeRows } from '../panel/retries-page.ts';
import { browserTest, signedInPage } from '../support/browser.ts';
import { startApi, TOKEN } from '../support/start-api.ts';

/** Failed deliveries of three events, and for each filter the entries that it must find, latest first. */
async function failEvents() {
  const api = await startApi();
  const { reprise } = api;
  for (const [name, vendor] of Object.entries({ ads: 'meta', crm: 'hubspot' }))
    reprise.queue(name, { vendor }).work(() => Promise.reject(new PermanentError('No')));
  const shop = reprise.pipeline('shop', { destinations: ['ads', 'crm'] });
  const app = reprise.pipeline('app', { destinations: ['crm'] });
  const sent = [
    await shop.send({ type: 'track', event: 'Paid', messageId: 'm1', userId: 'u1' }),
    await app.send({ type: 'page', message_id: 'm2', anonymous_id: 'a2' }),
    await app.send({ type: 'track', event: 'Left', anonymousId: 'a3', user_id: 'u3' }),
  ];
  await reprise.drain();
  const [paidAds, paidCrm, page, left] = idsOf(sent.flatMap(({ jobs }) => jobs));
  const cases = [
    ['pipeline_id', '--pipeline', 'Pipeline', 'app', [left, page]],
    ['integration_id', '--integration-id', 'Queue', 'crm', [left, page, paidCrm]],
    ['vendor', '--vendor', 'Vendor', 'meta', [paidAds]],
    ['event_name', '--event-name', 'Event name', 'Paid', [paidCrm, paidAds]],
    ['event_type', '--event-type', 'Event type', 'page', [page]],
    ['q', '--search', null, 'm1', [paidCrm, paidAds]],
    ['q', '--search', null, 'a2', [page]],
    ['q', '--search', null, 'u3', [left]],
  ] as const;
  const all = [left, page, paidCrm, paidAds];
  return { ...api, all, cases: cases.map(([name, flag, label, value, ids]) => ({ name, flag, label, value, ids })) };
}

test('every event filter works in the API and the CLI', async () => {
  const { url, get, cases } = await failEvents();
  const cli = cliIn({ REPRISE_URL: url, REPRISE_TOKEN: TOKEN });
  for (const { name, flag, value, ids } of cases) {
    expect(idsOf((await get(`/v1/admin/dlq?${name}=${value}`)).json.events), name).toEqual(ids);
    expect(idsOf((await cli.json(`dlq list ${flag} ${value}`)).events), flag).toEqual(ids);
  }
});

browserTest('every event filter works in the panel', async () => {
  const api = await failEvents();
  const page = await signedInPage(api, 'viewer');
  for (const { label, value, ids } of api.cases) {
    await page.goto('/#/');
    await seeRows(page, api.all);
    if (label) await button(page, 'Filters').click();
    await (label ? page.getByRole('dialog').getByLabel(label) : page.getByRole('searchbox')).fill(value);
    await page.keyboard.press('Enter');
    await seeRows(page, ids);
  }
  await page.goto('/#/?integration_id=ads');
  await seeRows(page, api.all.slice(-1));
});
