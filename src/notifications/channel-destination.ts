import type { Destination } from '../core/destinations/destination.ts';
import { Snooze } from '../core/jobs/handler-signals.ts';
import type { Job } from '../core/jobs/job.ts';
import { type ChannelSettings, credentialsOfChannel, routeOf } from '../core/notifications/channel-options.ts';
import type { Notice } from '../core/notifications/notice.ts';
import { redactNotice } from '../core/redaction/redact-notice.ts';
import type { Platform } from '../destinations/platform.ts';
import type { Runtime } from '../engine/runtime.ts';
import { readHiddenFields } from '../store/queries/access/redactions.ts';
import { causeCounts } from '../store/queries/dlq/causes.ts';
import { AlertThrottle } from './alert-throttle.ts';
import { compose, groupJobs } from './compose.ts';
import { openChannel } from './open-channel.ts';

/** Delivers a channel's notifications. Those that are due together share a message. */
export function channelDestination(
  name: string,
  settings: ChannelSettings,
  { store, publicUrl, redactor }: Runtime,
  platform: Platform,
): Destination<Notice> {
  const sender = openChannel(settings, platform, redactor);
  const throttle = new AlertThrottle();

  async function send(jobs: readonly Job<Notice>[]): Promise<void> {
    const [job] = jobs as [Job<Notice>];
    job.signal.throwIfAborted();
    const now = store.now();
    const waitMs = settings.gather === 0 || jobs.some(({ state }) => state) ? 0 : throttle.waitFor(job.payload, now);
    if (waitMs > 0) throw new Snooze(waitMs, { state: 'waited' });
    const counts =
      job.payload.event === 'dead_letters' ? await store.rows(causeCounts(store, { statuses: ['pending'] })) : [];
    const pending = new Map(counts.map(({ causeId, count }) => [causeId, count]));
    const hidden = await readHiddenFields(store);
    await sender.send(
      compose(jobs, pending, publicUrl, (notice) => redactNotice(notice, hidden)),
      job,
    );
    throttle.sent(job.payload, now);
  }

  return {
    kind: routeOf(name, settings).kind,
    secrets: credentialsOfChannel(settings),
    // Without jitter, notices that failed as one message are retried as one.
    retry: { delays: ['10s', '1m', '5m', '15m', '1h'], maxRetries: 12, jitter: 0 },
    concurrency: 1,
    batchSize: 1000,
    deliverBatch(jobs) {
      const outcomes = new Map<Job<Notice>, Promise<void>>();
      let previous: Promise<unknown> = Promise.resolve();
      for (const group of groupJobs(jobs)) {
        const sending = previous.then(() => send(group));
        previous = sending.catch(() => {});
        for (const job of group) outcomes.set(job, sending);
      }
      return jobs.map((job) => outcomes.get(job));
    },
    close: sender.close,
  };
}
