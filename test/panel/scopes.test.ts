import { expect } from 'vitest';
import { browserTest, expectAccessible, startPanel } from '../support/browser.ts';
import { seeText } from './see-text.ts';

// Any request that the API refuses fails these tests.

async function startScoped(role: 'admin' | 'operator', scope: { queues?: string[]; group?: string }) {
  const panel = await startPanel(role);
  const { reprise } = panel;
  await reprise.users.create({ name: 'root', role: 'admin', password: 'a long enough password' });
  await reprise.users.update(role, scope);
  const fail = (queue: string, tenant: string) =>
    reprise
      .queue(queue)
      .addFailed({ tenant }, { message: `Declined for ${tenant}`, permanent: true }, { group: tenant });
  const { id } = await fail('billing-eu', 'acme');
  await fail('billing-eu', 'globex');
  await fail('OUTSIDE', 'OUTSIDE');
  return { ...panel, id };
}

browserTest('every page works for an admin of some queues, and shows nothing else', async () => {
  const { page, reprise, id } = await startScoped('admin', { queues: ['billing-*'] });
  for (const queue of ['billing-eu', 'OUTSIDE'])
    await reprise.schedules.create({ name: queue, queue, cron: '0 0 * * *' });
  const { replayId } = await reprise.dlq.replayMatching({ filter: { group: 'globex' }, confirmCount: 1 });
  const causeId = (await reprise.dlq.get(id))?.causeId;
  for (const [path, text] of [
    ['', 'Declined for acme'],
    [`jobs/${id}`, 'Nobody has acted on it'],
    [`causes/${causeId}`, 'Declined for acme'],
    ['replays', replayId],
    [`replays/${replayId}`, 'Declined for globex'],
    ['queues', 'billing-eu'],
    ['queues/billing-eu', 'Workers'],
    ['schedules', 'billing-eu'],
    ['schedules/billing-eu', 'Active'],
    ['insights', 'billing-eu'],
    ['audit', 'Read payload'],
    ['access', 'There is no such page'],
  ]) {
    await page.goto(`/#/${path}`);
    await seeText(page.getByRole('main'), String(text));
    expect(await page.locator('body').innerText()).not.toMatch(/OUTSIDE|Users and tokens|Notifications/);
  }
});

browserTest('a user with a group finds, reads and replays only its entries', async () => {
  const { page, reprise, id } = await startScoped('operator', { group: 'acme' });
  await page.goto('/');
  await seeText(page.getByRole('table'), 'Declined for acme');
  expect(await page.locator('body').innerText()).not.toMatch(/globex|OUTSIDE|Insights/);
  await expectAccessible(page);
  await page.getByRole('link', { name: id }).click();
  await seeText(page.getByRole('main'), '{"tenant":"acme"}');
  await expectAccessible(page);
  await page.getByRole('button', { name: `Replay ${id}` }).click();
  await page.getByText('is being sent again').waitFor();
  expect((await reprise.dlq.get(id))?.status).toBe('replaying');
});

browserTest('an admin gives a token a scope and an expiry, and a user a scope', async () => {
  const { page, reprise } = await startPanel('admin');
  await reprise.users.create({ name: 'oncall', role: 'operator', password: 'a long enough password' });
  await page.goto('/#/access');
  await page.getByRole('row', { name: 'oncall' }).getByRole('button', { name: 'Change role' }).click();
  await page.getByLabel('Group').fill('acme');
  await page.keyboard.press('Enter');
  await seeText(page.getByRole('row', { name: 'oncall' }), 'all queues (group acme)');

  await page.getByRole('button', { name: 'New token' }).click();
  await page.getByLabel('Name').fill('billing');
  await page.getByLabel('Queues').fill('billing-*\n\n mail ');
  await page.getByLabel('Expires').selectOption('In 90 days');
  await page.getByRole('button', { name: 'Create token' }).click();
  await page.getByText('Copy it now').waitFor();
  await page.keyboard.press('Escape');
  await seeText(page.getByRole('row', { name: 'billing' }), /billing-\*, mail.*Expires in 89d/s);
});
