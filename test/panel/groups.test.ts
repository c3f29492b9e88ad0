import { expect } from 'vitest';
import { browserTest, expectAccessible, startPanel } from '../support/browser.ts';
import { seeText } from './see-text.ts';

browserTest('an operator follows a blocked key to its dead letter and back, and pauses a group', async () => {
  const { page, reprise } = await startPanel('operator');
  const hooks = reprise.queue('hooks', { groups: { by: 'tenant', concurrency: 5 }, order: true, breaker: true });
  hooks.work(({ group }) => {
    if (group === 'globex') throw Object.assign(new Error('connect ECONNREFUSED'), { code: 'ECONNREFUSED' });
  });
  const placement = { group: 'acme', orderKey: 'o-17' };
  const dead = await hooks.addFailed(0, { message: 'HTTP 422', permanent: true }, placement);
  const [behind] = await hooks.addMany(Array(12).fill(1), placement);
  await hooks.addMany(Array(60).fill({ tenant: 'globex' }));
  await reprise.advance(0);

  await page.goto('/#/queues/hooks');
  const groups = page.getByRole('table', { name: 'Groups' });
  await seeText(groups, /globex.*Breaker open.*ECONNREFUSED/s);
  await page.getByRole('link', { name: '12 jobs' }).click();
  await seeText(page.getByRole('table', { name: 'Jobs' }), /acme · o-17.*blocked by the dead letter/s);
  await expectAccessible(page);

  await page.getByLabel('Find a group').fill('initech');
  await page.getByLabel('Find a group').press('Enter');
  await seeText(groups, /initech/);
  await groups.getByRole('button', { name: 'Pause' }).click();
  await seeText(groups, /Paused/);
  expect((await reprise.dlq.group('hooks', 'initech')).paused).toBe(true);

  await page.getByRole('table', { name: 'Blocked order keys' }).getByRole('link', { name: dead.id }).click();
  await seeText(page.getByRole('main'), /12 jobs wait behind this dead letter.*and 2 more/s);
  await page.getByRole('link', { name: behind.id, exact: true }).click();
  await seeText(page.getByRole('main'), new RegExp(`This job is held.*the dead letter ${dead.id}`, 's'));
});
