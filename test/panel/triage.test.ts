import { expect } from 'vitest';
import { countEntries, formatCount } from '../../src/core/text/counted.ts';
import { browserTest, expectAccessible, signedInPage } from '../support/browser.ts';
import { describeEachAddressableStore } from '../support/stores.ts';
import { COUNTS, INCIDENT_MS, REPLIES, startIncident } from '../support/triage-incident.ts';
import { button } from './retries-page.ts';
import { seeText } from './see-text.ts';

describeEachAddressableStore('triage from the panel', (store) => {
  browserTest('three faults behind one 422 and a flood are resolved', { timeout: INCIDENT_MS }, async () => {
    const incident = await startIncident(store);
    const page = await signedInPage(incident, 'operator');
    const dialog = page.getByRole('dialog');
    const firstClue = page.getByRole('region', { name: 'Clues' }).getByRole('link').first();
    async function openCause(reply: string) {
      await page.goto('/#/');
      await page.getByRole('region', { name: 'Top causes' }).getByRole('link', { name: reply }).click();
      await page.getByRole('heading', { name: reply }).waitFor();
    }

    await page.goto('/#/queues/hooks');
    await button(page, 'Cancel queued jobs').click();
    await dialog.getByLabel('Payload condition').fill('source=backfill');
    await button(dialog, 'Count them').click();
    await button(dialog, `Discard ${formatCount(COUNTS.flood)} jobs`).click();
    await dialog.waitFor({ state: 'detached' });
    await button(page.locator('.page-head'), 'Resume').click();

    await openCause(REPLIES.yen);
    await seeText(firstClue, /order\.currency is "JPY"\s+100% of these failures\s+0% of successes/);
    await page.getByRole('tree').waitFor();
    await expectAccessible(page);
    incident.enableYen();
    await button(page, 'Replay').click();
    await dialog.getByLabel('Rate').fill('5000');
    await button(dialog, `Replay ${countEntries(COUNTS.yen)}`).click();
    await incident.reach({ resolved: COUNTS.yen });

    await openCause(REPLIES.country);
    await seeText(firstClue, 'customer.country is "UK"');
    await button(page, 'Fix and replay').click();
    expect(await dialog.getByLabel('Field').inputValue()).toBe('customer.country');
    await dialog.getByLabel('Value').fill('GB');
    await dialog.getByLabel('Rate').fill('5000');
    await button(dialog, 'Preview').click();
    await seeText(dialog.getByRole('region', { name: 'Preview' }), /country: "UK"\s+After:\s+customer\.country: "GB"/);
    await expectAccessible(page);
    await button(dialog, `Fix and replay ${countEntries(COUNTS.country)}`).click();
    await button(page.locator('.toast', { hasText: countEntries(COUNTS.country) }), 'Watch').click();
    await seeText(page.getByRole('figure', { name: 'Patch' }), '"country": "GB"');

    await openCause(REPLIES.email);
    await seeText(firstClue, 'customer.email is missing');
    await firstClue.click();
    await button(page, 'Remove filter Payload: !customer.email').waitFor();
    await button(page, 'Discard all matching').click();
    await button(dialog, `Discard ${countEntries(COUNTS.email)}`).click();
    await incident.expectResolved();
  });
});
