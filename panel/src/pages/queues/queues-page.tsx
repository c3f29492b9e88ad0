import { Layers } from 'lucide-react';
import type { ReactNode } from 'react';
import { counted, formatCount } from '../../../../src/core/text/counted.ts';
import { useRead } from '../../api/use-read.ts';
import { href } from '../../routing/location.ts';
import { useCan } from '../../shell/session.ts';
import { CodeBlock } from '../../ui/code-block.tsx';
import { Card, Page } from '../../ui/page.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { actionsColumn, type Column, Table } from '../../ui/table.tsx';
import { Tooltip } from '../../ui/tooltip.tsx';
import { BridgeBanner } from './bridge-banner.tsx';
import { HeldBanner } from './held-banner.tsx';
import { limitInWords, type Queue, retryInWords } from './policy-words.ts';
import { PauseButton, QueueState } from './queue-state.tsx';
import { WorkersCard } from './workers-card.tsx';

const FIRST_QUEUE = 'queues:\n  orders:\n    webhook: { url: "https://shop.example/hooks/orders" }';

function countColumn(name: string, status: keyof Queue['counts']): Column<Queue> {
  return {
    name,
    width: 80,
    align: 'end',
    cell: ({ name, counts }) =>
      counts[status] === 0 ? (
        <span className="muted">0</span>
      ) : (
        <a href={href(['queues', name], { status })}>{formatCount(counts[status])}</a>
      ),
  };
}

const COLUMNS: readonly Column<Queue>[] = [
  {
    name: 'Queue',
    width: 180,
    wide: true,
    cell: ({ name, kind, workers }) => (
      <>
        <a className="strong truncate" title={name} href={href(['queues', name])}>
          {name}
        </a>
        <span className="muted small">
          {kind} ·{' '}
          {kind === 'pull' && workers > 0 ? `workers on ${counted(workers, 'server')}` : counted(workers, 'worker')}
        </span>
      </>
    ),
  },
  { name: 'State', width: 130, wide: true, cell: (queue) => <QueueState queue={queue} /> },
  {
    name: 'Policy',
    wide: true,
    cell: ({ retry, rate_limit, breaker }) => (
      <>
        {retryInWords(retry)}
        <div className="muted small">
          {rate_limit ? limitInWords(rate_limit) : 'No rate limit'} ·{' '}
          {breaker ? `breaker ${breaker.state}` : 'no breaker'}
        </div>
        {breaker?.reason && breaker.state !== 'closed' && (
          <Tooltip tip={breaker.reason}>
            <p className="field-error small clamp">Opened by: {breaker.reason}</p>
          </Tooltip>
        )}
      </>
    ),
  },
  countColumn('Queued', 'queued'),
  countColumn('Running', 'running'),
  countColumn('Retrying', 'retrying'),
  countColumn('Pending', 'pending'),
];

const ACTIONS = actionsColumn<Queue>(116, (queue) => <PauseButton small queue={queue} />, { wide: true });

export default function QueuesPage(): ReactNode {
  const query = useRead('GET /admin/queues', { every: 2000 });
  const canAct = useCan('operator');
  return (
    <Page title="Queues" description="Retrying jobs run again by themselves. Pending ones need you.">
      <Card flush>
        <Loaded query={query}>
          {({ items }) => (
            <Table
              label="Queues"
              columns={[...COLUMNS, canAct && ACTIONS]}
              rows={items}
              rowKey={({ name }) => name}
              empty={
                <Empty title="No queues yet" icon={Layers}>
                  Call <code>reprise.queue(name)</code> in your app, or name one in <code>reprise.yaml</code>:
                  <CodeBlock label="A first queue">{FIRST_QUEUE}</CodeBlock>
                </Empty>
              }
            />
          )}
        </Loaded>
      </Card>
      {/* The banners are below the table, so that no button moves when one appears or disappears. */}
      <BridgeBanner queues={query.data?.items ?? []} />
      {query.data?.items.map(({ held }) => held && <HeldBanner key={held.queue} held={[held]} />)}
      <WorkersCard />
    </Page>
  );
}
