import type { ReactNode } from 'react';
import { isOpenReplay } from '../../../../src/core/replays/replay-progress.ts';
import { describeReplaySteps } from '../../../../src/core/steps/rerun.ts';
import { counted, formatCount } from '../../../../src/core/text/counted.ts';
import { useRead } from '../../api/use-read.ts';
import { href } from '../../routing/location.ts';
import { Badge } from '../../ui/badge.tsx';
import { Facts } from '../../ui/facts.tsx';
import { formatDuration, sentenceCase } from '../../ui/format.ts';
import { Notice } from '../../ui/notice.tsx';
import { Card, Page } from '../../ui/page.tsx';
import { Stat } from '../../ui/stat.tsx';
import { Loaded } from '../../ui/states.tsx';
import { type Column, Table } from '../../ui/table.tsx';
import { Time } from '../../ui/time.tsx';
import { HeldBanner } from '../queues/held-banner.tsx';
import { FilterSummary } from './filter-summary.tsx';
import { PatchCard, RejectedNotice } from './patch-card.tsx';
import { Progress, type Replay, ReplayBadge, verdictsOf } from './progress.tsx';
import { ReplayControls } from './replay-controls.tsx';

type Cause = Replay['causes'][number];

const VERDICT_TONES = { undecided: 'neutral', passed: 'success', halted: 'danger' } as const;

const COLUMNS: readonly Column<Cause>[] = [
  {
    name: 'Cause',
    wide: true,
    cell: ({ cause_id, queue, step, pattern, reply }) => (
      <>
        <div className="replay-pattern" title={reply ?? pattern ?? undefined}>
          <a href={href([], { status: 'all', queue, cause_id })}>
            {reply ?? pattern ?? 'Discarded before any failure'}
          </a>
        </div>
        <span className="muted small truncate">{step === null ? queue : `${step} in ${queue}`}</span>
      </>
    ),
  },
  { name: 'Entries', width: 90, cell: ({ total }) => formatCount(total) },
  { name: 'Progress', width: 250, wide: true, cell: (cause) => <Progress of={cause} /> },
];

const VERDICT: Column<Cause> = {
  name: "Canary's verdict",
  width: 220,
  cell: ({ verdict, reason, canaries }) =>
    verdict && (
      <>
        <Badge tone={VERDICT_TONES[verdict]}>{sentenceCase(verdict)}</Badge>
        <div className="muted small">{reason ?? counted(canaries, 'canary', 'canaries')}</div>
      </>
    ),
};

export default function ReplayPage({ id }: { id: string }): ReactNode {
  const query = useRead('GET /admin/replays/{id}', { id, every: 1000 });
  const { data } = query;
  return (
    <Page
      title={id}
      back={{ href: '#/replays', label: 'Replays' }}
      aside={data && <ReplayBadge replay={data} />}
      actions={data && <ReplayControls replay={data} />}
    >
      <Loaded query={query}>{(replay) => <Details replay={replay} />}</Loaded>
    </Page>
  );
}

function Details({ replay }: { replay: Replay }): ReactNode {
  const { id, status, causes, canary, rate, left, ended_at } = replay;
  const halted = causes.filter(({ verdict }) => verdict === 'halted').length;
  const entries = (status: string): string => href([], { status, replay_id: id });
  const timeLeft = status === 'running' && left > rate && `At least ${formatDuration((1000 * left) / rate)} more`;
  return (
    <>
      {halted > 0 && (
        <Notice tone="warning">
          {counted(halted, 'cause')} kept failing, so the replay stopped sending {halted === 1 ? 'it' : 'them'}. Those
          entries are <a href={entries('pending')}>pending again</a>.
        </Notice>
      )}
      <RejectedNotice replay={replay} />
      {replay.blocked > 0 && (
        <Notice tone="warning">
          <b>{counted(replay.blocked, 'entry', 'entries')} could not be sent in order.</b> An earlier dead letter of the
          same order key must be replayed or discarded first. Each is <a href={entries('pending')}>pending again</a>,
          and its page names that dead letter.
        </Notice>
      )}
      {isOpenReplay(replay) && <HeldQueues names={causes.map(({ queue }) => queue)} />}
      <div className="stats">
        <Stat
          label="Entries"
          value={formatCount(replay.total)}
          href={href([], { status: 'all', ever_in_replay: id })}
        />
        <Stat label="Resolved" tone="success" value={formatCount(replay.resolved)} href={entries('resolved')} />
        <Stat label="Failed again" tone="danger" note="Pending once more" value={formatCount(replay.failed)} />
        <Stat
          label="Not sent"
          tone="neutral"
          note={
            replay.rejected > 0
              ? `${formatCount(replay.rejected)} rejected`
              : replay.blocked > 0
                ? `${formatCount(replay.blocked)} blocked`
                : 'Halted or cancelled'
          }
          value={formatCount(replay.returned)}
        />
        <Stat label="Left to send" value={formatCount(left)} note={timeLeft} />
      </div>
      <Card>
        <div>
          <Progress of={replay} />
        </div>
        <Facts
          facts={[
            ['Filter', <FilterSummary key="filter" filter={replay.filter} />],
            ['Rate', `At most ${formatCount(rate)} a second`],
            ['Steps', describeReplaySteps(replay)],
            ['Canary', canary === 0 ? 'None' : `${formatCount(canary)} first: ${verdictsOf(replay).join(', ')}`],
            ['Started by', replay.actor],
            ['Started', <Time key="start" at={replay.created_at} />],
            ['Ended', ended_at && <Time key="end" at={ended_at} />],
          ]}
        />
      </Card>
      <PatchCard replay={replay} />
      <Card flush title="Causes" actions={<a href={href(['audit'], { target: id })}>Audit trail</a>}>
        <Table
          label="Causes"
          columns={[...COLUMNS, canary > 0 && VERDICT]}
          rows={causes}
          rowKey={({ queue, cause_id }) => `${queue}\n${cause_id}`}
        />
      </Card>
    </>
  );
}

/** Says why a replay makes no progress. */
function HeldQueues({ names }: { names: readonly string[] }): ReactNode {
  const { data } = useRead('GET /admin/dlq/stats', { every: 3000 });
  return data && <HeldBanner held={data.held_queues.filter(({ queue }) => names.includes(queue))} />;
}
