import type { ReactNode } from 'react';
import { groupsInWords, orderInWords } from '../../../../src/core/groups/policy-words.ts';
import { counted, formatCount } from '../../../../src/core/text/counted.ts';
import { useRead } from '../../api/use-read.ts';
import { href } from '../../routing/location.ts';
import { useCan } from '../../shell/session.ts';
import { Facts } from '../../ui/facts.tsx';
import { formatDuration, formatPercent } from '../../ui/format.ts';
import { Notice } from '../../ui/notice.tsx';
import { Card, Page } from '../../ui/page.tsx';
import { Stat } from '../../ui/stat.tsx';
import { Loaded } from '../../ui/states.tsx';
import { Time } from '../../ui/time.tsx';
import { PausedBanner } from '../retries/paused-banner.tsx';
import { usePauses } from '../retries/use-pauses.ts';
import { BlockedKeysCard } from './blocked-keys-card.tsx';
import { BridgeBanner } from './bridge-banner.tsx';
import { CancelQueued } from './cancel-queued.tsx';
import { DeleteButton } from './delete-button.tsx';
import { GroupsCard } from './groups-card.tsx';
import { HeldBanner } from './held-banner.tsx';
import { JobsCard } from './jobs-card.tsx';
import { autoReplayInWords, breakerInWords, limitInWords, type Queue, retryInWords } from './policy-words.ts';
import { PauseButton, QueueState } from './queue-state.tsx';
import { WorkersCard } from './workers-card.tsx';

export default function QueuePage({ id }: { id: string }): ReactNode {
  const query = useRead('GET /admin/queues/{id}', { id, every: 2000 });
  const { data } = query;
  const canAct = useCan('operator');
  const { replays } = usePauses(id, 4000, false);
  return (
    <Page
      title={id}
      back={{ href: '#/queues', label: 'Queues' }}
      aside={data && <QueueState queue={data} />}
      actions={
        data && (
          <>
            <a className="button" href={href([], { queue: id })}>
              Retries
            </a>
            <a className="button" href={href(['insights'], { queue: id })}>
              Insights
            </a>
            {canAct && <CancelQueued queue={id} count={data.counts.queued} />}
            <PauseButton queue={data} />
            <DeleteButton queue={data} />
          </>
        )
      }
    >
      <Loaded query={query}>
        {(queue) => (
          <>
            {queue.breaker?.reason && queue.breaker.state !== 'closed' && (
              <Notice tone="danger">
                <b>The breaker was opened by this error:</b> {queue.breaker.reason}
              </Notice>
            )}
            <BridgeBanner queues={[queue]} />
            {queue.held && <HeldBanner held={[queue.held]} />}
            <PausedBanner replays={replays} />
            <Depth queue={queue} />
            {queue.groups && <GroupsCard queue={id} />}
            {(queue.order || queue.held) && <BlockedKeysCard queue={id} />}
            <Policy queue={queue} />
            <JobsCard queue={id} />
            <WorkersCard queue={id} />
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Depth({ queue: { name, counts } }: { queue: Queue }): ReactNode {
  const of = (status: keyof Queue['counts']) => ({
    value: formatCount(counts[status]),
    href: href(['queues', name], { status }),
  });
  return (
    <div className="stats">
      <Stat label="Queued" tone="neutral" note="Not yet run" {...of('queued')} />
      <Stat label="Running" tone="accent" note="On a first attempt" {...of('running')} />
      <Stat label="Retrying" tone="warning" note="Will run again" {...of('retrying')} />
      <Stat label="Pending" tone="danger" note="Needs you" {...of('pending')} />
      <Stat label="Succeeded" tone="success" note="Never failed" {...of('succeeded')} />
      <Stat label="Resolved" tone="success" note="After a failure" {...of('resolved')} />
    </div>
  );
}

function Policy({ queue }: { queue: Queue }): ReactNode {
  const { kind, vendor, retry, rate_limit, breaker, concurrency, timeout_ms, oldest_due_at, groups, order } = queue;
  const groupLimit = groups?.rate_limit
    ? `${formatCount(groups.rate_limit.max)} in ${formatDuration(groups.rate_limit.per_ms)}`
    : null;
  const jitter = retry.max_retries > 0 && retry.jitter > 0 && ` Each wait varies by ±${formatPercent(retry.jitter)}.`;
  return (
    <Card title="Policy">
      <Facts
        facts={[
          ['Runs as', vendor && vendor !== kind ? `${kind} (${vendor})` : kind],
          ['Dead letters from', queue.bridge?.source],
          [
            'Settling',
            queue.bridge && `${counted(queue.bridge.settling, 'attempt')} sent, with the outcome not known yet`,
          ],
          ['On failure', `${retryInWords(retry)}.${jitter || ''}`],
          ['Automatic replay', queue.auto_replay && autoReplayInWords(queue.auto_replay)],
          ['Rate limit', rate_limit ? `${limitInWords(rate_limit)}, across all workers` : 'None'],
          ['Steps', queue.resume && 'Retries and replays skip those that are done'],
          [
            'Concurrency',
            kind === 'pull' ? 'Chosen by each pull worker' : `${formatCount(concurrency)} at once in each worker`,
          ],
          [
            'Global concurrency',
            queue.global_concurrency && `${formatCount(queue.global_concurrency)} at once, across all workers`,
          ],
          ['Groups', groups && `${groupsInWords(groups, groupLimit)}.`],
          ['Order', order && `${orderInWords(order)}.`],
          ['Timeout', timeout_ms === null ? 'None' : formatDuration(timeout_ms)],
          ['Breaker', breaker ? breakerInWords(breaker) : 'Off'],
          ['Breaker opened', breaker?.opened_at && <Time key="opened" at={breaker.opened_at} />],
          ['Next probe', breaker?.next_probe_at && <Time key="probe" due at={breaker.next_probe_at} />],
          ['Oldest waiting job', oldest_due_at ? <Time key="oldest" due at={oldest_due_at} /> : 'None is due'],
        ]}
      />
    </Card>
  );
}
