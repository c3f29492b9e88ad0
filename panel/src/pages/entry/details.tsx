import type { ReactNode } from 'react';
import type { Reason } from '../../../../src/core/jobs/status.ts';
import type { Entry } from '../../api/endpoints.ts';
import { href } from '../../routing/location.ts';
import { type Fact, Facts } from '../../ui/facts.tsx';
import { formatTime } from '../../ui/format.ts';
import { Card } from '../../ui/page.tsx';
import { Time } from '../../ui/time.tsx';
import type { Job } from './use-job.ts';

const REASONS: Record<Reason, string> = {
  exhausted: 'It failed, and no retry is left to come.',
  permanent: 'It failed permanently, so it was not retried.',
  expired: 'It was too old for another retry.',
  crash_loop: 'It kept killing or freezing its worker.',
};

function link(to: string, text: string | null): ReactNode {
  return text && <a href={to}>{text}</a>;
}

function entryFacts(entry: Entry): Fact[] {
  const alike = (filter: object): string => href([], { status: 'all', ...filter });
  return [
    ['Why pending', entry.status === 'pending' && entry.reason && REASONS[entry.reason]],
    ['Next retry', entry.next_retry_at && <Time key="next" at={entry.next_retry_at} due />],
    ['Retries used', `${entry.retries_used} of ${entry.max_retries}`],
    ['Step', entry.step],
    ['Cause', entry.cause_id && link(href(['causes', entry.cause_id]), 'Entries that failed the same way')],
    ['Bulk replay', link(href(['replays', entry.replay_id ?? '']), entry.replay_id)],
    ['Vendor', entry.vendor],
    ['Pipeline', entry.pipeline_id],
    ['Event', [entry.event_name, entry.event_type].filter(Boolean).join(' · ')],
    ...entry.search_keys.map(({ path, value }): Fact => [`payload.${path}`, link(alike({ q: value }), value)]),
    ['First failed', entry.error !== null && formatTime(entry.first_failed_at)],
    ['Last failed', entry.error !== null && formatTime(entry.last_failed_at)],
  ];
}

function dueOf({ status, due_at }: Extract<Job, { due_at: unknown }>): ReactNode {
  if (due_at) return <Time at={due_at} due />;
  return status === 'queued' && 'After the earlier job with its key has ended';
}

export function Details({ job }: { job: Job }): ReactNode {
  const group = job.group ?? undefined;
  const own: Fact[] = 'due_at' in job ? [['Due', dueOf(job)]] : entryFacts(job);
  return (
    <Card title="Details">
      <Facts
        facts={[
          ['Queue', link(href(['queues', job.queue]), job.queue)],
          ['Group', link(href(['queues', job.queue], { group }), job.group)],
          [
            'Order key',
            link(href(['queues', job.queue], { group, order_key: job.order_key ?? undefined }), job.order_key),
          ],
          ...own,
          ['Added', formatTime(job.created_at)],
        ]}
      />
    </Card>
  );
}
