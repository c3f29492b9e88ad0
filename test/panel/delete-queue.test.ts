import { expect } from 'vitest';
import { browserTest, startPanel } from '../support/browser.ts';
import { seeText } from './see-text.ts';

browserTest('an admin deletes a queue, once it has no unfinished job', async () => {
  const { page, reprise, orders } = await startPanel('admin', { refusals: [409] });
  const { id } = await orders.add(1);
  await page.goto('/#/queues/orders');
  await page.getByRole('button', { name: 'Delete' }).click();
  const submit = page.getByRole('button', { name: 'Delete the queue' });
  await submit.click();
  await seeText(page.getByRole('dialog'), /It has 1 unfinished job/);
  await reprise.dlq.discard(id);
  await submit.click();
  await page.waitForURL(/#\/queues$/);
  expect(await reprise.dlq.queues()).toMatchObject({ total: 0 });
  await orders.add(2);
  await page.reload();
  await seeText(page.getByRole('main'), 'Closed to new jobs');
});
