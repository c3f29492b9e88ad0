import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { PermanentError } from '../../src/index.ts';
import { browserTest, expectAccessible, startPanel } from '../support/browser.ts';
import { button } from './retries-page.ts';
import { seeText } from './see-text.ts';

browserTest('an entry shows its origin and headers, and its body as hex or text', async () => {
  const { page, reprise } = await startPanel('operator');
  const queue = reprise.queue('any', { body: 'any' });
  const bytes = Buffer.from(Array.from({ length: 100 }, (_, index) => index * 3));
  const failure = new PermanentError('Unknown magic byte');
  const binary = await queue.addFailed(bytes, failure, {
    headers: { tenant: Buffer.from('<b>acme</b>'), authorization: 'private', attempt: Buffer.from([0, 0, 0, 2]) },
    contentType: 'application/avro',
    origin: { system: 'kafka', queue: 'billing', properties: { offset: 2n ** 60n } },
  });
  await page.goto(`/#/jobs/${binary.id}`);
  for (const text of [
    'kafka',
    'billing',
    '<b>acme</b>',
    '[redacted]',
    'hex 00 00 00 02',
    '1152921504606846976',
    '00 03 06 09',
  ])
    await seeText(page.getByRole('main'), text);
  await expectAccessible(page);
  const [download] = await Promise.all([page.waitForEvent('download'), button(page, 'Download').click()]);
  expect(readFileSync(await download.path())).toEqual(bytes);

  const text = await queue.addFailed(Buffer.from('<script>alert(1)</script>'), failure);
  await page.goto(`/#/jobs/${text.id}`);
  await seeText(page.getByRole('figure', { name: 'Body' }), '<script>alert(1)</script>');
});
