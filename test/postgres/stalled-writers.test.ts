import { describe, expect, it } from 'vitest';
import { openReprise, waitForJob } from '../support/live-reprise.ts';
import { connect, superuserUrl } from '../support/postgres.ts';
import { proxiedSchema } from './proxied.ts';

/** A worker's connection goes silent at this text, with a job's row locked. Another worker must finish the job. */
async function finishesAfterSilenceAt(text: string) {
  const { direct, proxy, proxied } = await proxiedSchema();
  const healthy = await openReprise(direct, { lease: '1s' });
  const doomed = await openReprise(proxied, { lease: '1s' });
  for (const reprise of [healthy, doomed]) reprise.on('error', () => {});
  const { id } = await healthy.queue('mail').add(1);
  const bystander = await connect(direct);
  await bystander.query('begin');
  await healthy.queue('other').add(2, { transaction: bystander });

  const silenced = proxy.blackOutAt(text);
  doomed.queue('mail').work(() => {});
  await silenced;
  healthy.queue('mail').work(() => {});
  await waitForJob(healthy, id, { status: 'succeeded' });
  expect((await bystander.query('commit')).command).toBe('COMMIT');
  proxy.restore();
  proxy.cut();
}

describe.skipIf(!superuserUrl)('A connection that goes silent partway through a transaction', () => {
  // Together, as each waits out a write's timeout.
  it("holds no job for good, in a claim or an outcome, and a caller's open transaction is left alone", async () => {
    await Promise.all(['as "createdAt"', '.reprise_attempts ('].map(finishesAfterSilenceAt));
  });
});
