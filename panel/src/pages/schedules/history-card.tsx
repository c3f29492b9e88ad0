import { Clock } from 'lucide-react';
import type { ReactNode } from 'react';
import { formatCount } from '../../../../src/core/text/counted.ts';
import type { Item } from '../../api/endpoints.ts';
import { useRead } from '../../api/use-read.ts';
import { href } from '../../routing/location.ts';
import { pageOf, useUrlState } from '../../routing/use-url-state.ts';
import { Badge, OUTCOMES } from '../../ui/badge.tsx';
import { formatDuration } from '../../ui/format.ts';
import { Card } from '../../ui/page.tsx';
import { PagedTable } from '../../ui/paged-table.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import type { Column } from '../../ui/table.tsx';
import { Time } from '../../ui/time.tsx';
import { RunBadge } from './schedule-state.tsx';

type Line = Item<'GET /admin/schedules/{id}/history'>;

const COLUMNS: readonly Column<Line>[] = [
  { name: 'Run', width: 210, wide: true, cell: (line) => <RunCell line={line} /> },
  { name: 'Attempt', width: 76, cell: ({ attempt }) => (attempt === null ? '–' : formatCount(attempt)) },
  {
    name: 'Outcome',
    width: 170,
    cell: ({ outcome, run }) =>
      outcome ? <Badge tone={OUTCOMES[outcome][1]}>{OUTCOMES[outcome][0]}</Badge> : <RunBadge run={run} />,
  },
  { name: 'Took', width: 80, cell: ({ duration_ms }) => (duration_ms === null ? '–' : formatDuration(duration_ms)) },
  { name: 'When', width: 100, cell: ({ started_at, run }) => <Time at={started_at ?? run.due_at} /> },
  { name: 'Details', wide: true, cell: details },
];

/** A schedule's history. It has one row for each attempt, and one for each series of skipped ticks. */
export function HistoryCard({ name }: { name: string }): ReactNode {
  const paging = pageOf(useUrlState()[0]);
  // Only the first page is polled. On a later page, new history would push the rows down while the user reads them.
  const query = useRead('GET /admin/schedules/{id}/history', {
    id: name,
    input: paging,
    every: paging.offset === 0 && 3000,
  });
  return (
    <Card flush title="Execution history">
      <Loaded query={query} quiet>
        {(page) => (
          <PagedTable
            label="Execution history"
            columns={COLUMNS}
            page={page}
            rowKey={({ run, attempt }) => `${run.number} ${attempt}`}
            empty={<Empty title="It has not run yet" icon={Clock} />}
          />
        )}
      </Loaded>
    </Card>
  );
}

function origin({ run: { trigger, actor }, late_ms, started_at }: Line): string {
  if (trigger === 'manual') return `By ${actor}`;
  if (trigger === 'catch_up') return 'For missed ticks';
  if (late_ms !== null) return `${formatDuration(late_ms)} late`;
  // After a run's job is pruned, its start time is unknown, so the run cannot be called on schedule.
  return started_at === null ? 'For a tick' : 'On schedule';
}

function RunCell({ line }: { line: Line }): ReactNode {
  const { run, attempt, replayed_by } = line;
  const how = replayed_by ? `Replayed by ${replayed_by}` : (attempt ?? 1) > 1 ? 'Automatic retry' : origin(line);
  return (
    <>
      <div className="row">
        {run.job_id === null ? (
          <span className="muted">No job</span>
        ) : (
          <a href={href(['jobs', run.job_id])}>{run.job_id}</a>
        )}
        {attempt !== null && <div className="muted small">Run {run.status}</div>}
      </div>
      <span className="muted small truncate" title={how}>
        {how}
      </span>
    </>
  );
}

function details({ run, step, error }: Line): ReactNode {
  if (run.status === 'skipped') return <span className="muted">The run before was unfinished.</span>;
  return (
    error !== null && (
      <span className="clamp" title={error}>
        {step && <b>{step}: </b>}
        {error}
      </span>
    )
  );
}
