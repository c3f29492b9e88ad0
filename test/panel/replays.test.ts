import { expect } from 'vitest';
import { browserTest, expectAccessible, startPanel } from '../support/browser.ts';
import { seeText } from './see-text.ts';
import { seedIncident } from './seed-incident.ts';

browserTest("a replay shows its progress and each cause's verdict, and leads to what is pending again", async () => {
  const { page, reprise } = await startPanel('viewer');
  await page.goto('/#/replays');
  await page.getByText('No bulk replays').waitFor();

  const { replayId } = await seedIncident(reprise);
  await reprise.advance('1m');
  await seeText(page.getByRole('row', { name: replayId }), /10 resolved.*2 failed again.*4 not sent.*Halted/s);
  await page.getByRole('link', { name: replayId }).click();
  await seeText(page.getByRole('row', { name: 'The key has expired' }), /10 resolved.*Passed/s);
  await seeText(page.getByRole('row', { name: 'No postcode' }), /Halted.*2 of its 2 canaries failed again/s);

  const link = await page.getByRole('link', { name: 'pending again' }).getAttribute('href');
  const { status, replay_id } = Object.fromEntries(new URLSearchParams(link?.split('?')[1]));
  expect((await reprise.dlq.search({ status, replayId: replay_id })).total).toBe(6);
});

browserTest('an operator pauses, resumes and cancels a replay', async () => {
  const { page, reprise } = await startPanel('operator');
  const { replayId } = await seedIncident(reprise);
  const status = async () => (await reprise.dlq.getReplay(replayId)).status;
  await page.goto('/#/replays');

  await page.getByRole('button', { name: 'Pause' }).click();
  await page.getByRole('button', { name: 'Resume' }).waitFor();
  expect(await status()).toBe('paused');
  await page.getByRole('link', { name: replayId }).click();
  await page.getByRole('heading', { name: replayId }).waitFor();
  await page.getByRole('button', { name: 'Resume' }).click();
  await page.getByRole('button', { name: 'Pause' }).waitFor();
  expect(await status()).toBe('running');

  await page.getByRole('button', { name: 'Cancel' }).click();
  await seeText(page.getByRole('dialog'), '16 entries left');
  await expectAccessible(page);
  await page.getByRole('button', { name: 'End the replay' }).click();
  await page.getByText('Cancelled', { exact: true }).waitFor();
  expect([await status(), (await reprise.dlq.stats()).pending]).toEqual(['cancelled', 16]);
  expect(await page.getByRole('button', { name: /Pause|Resume|Cancel/ }).count()).toBe(0);
});
