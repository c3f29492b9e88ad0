import { onTestFinished } from 'vitest';
import { type EntryDetail, type QueueOptions, RawJson } from '../../../src/index.ts';
import { createTestReprise } from '../../../src/testing/index.ts';
import { EXACT_JSON } from '../../support/receiver.ts';

/** A queue that posts to a webhook, and retries once after ten minutes. */
export async function webhookQueue(webhook: QueueOptions['webhook'], options: QueueOptions = {}) {
  const reprise = await createTestReprise();
  onTestFinished(() => reprise.close());
  const queue = reprise.queue('orders', { webhook, retry: { delays: ['10m'] }, ...options });
  return {
    reprise,
    /** Gives a new job its first attempt, and gives it with its entry's fields if that failed. */
    async deliver() {
      const { id } = await queue.add(new RawJson(EXACT_JSON));
      await reprise.drain();
      return ((await reprise.dlq.get(id)) ?? (await reprise.job(id))) as EntryDetail;
    },
  };
}
