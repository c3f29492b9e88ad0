import './schedules.css';
import { CalendarClock, Plus } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { counted, formatCount } from '../../../../src/core/text/counted.ts';
import { useRead } from '../../api/use-read.ts';
import { href } from '../../routing/location.ts';
import { useCan } from '../../shell/session.ts';
import { Badge } from '../../ui/badge.tsx';
import { Button } from '../../ui/button.tsx';
import { CodeBlock } from '../../ui/code-block.tsx';
import { Card, Page } from '../../ui/page.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { actionsColumn, type Column, Table } from '../../ui/table.tsx';
import { Time } from '../../ui/time.tsx';
import { ScheduleControls } from './schedule-controls.tsx';
import { ScheduleDialog } from './schedule-dialog.tsx';
import { RecentRuns, ScheduleState } from './schedule-state.tsx';
import { type Schedule, SOURCES, visibleName, whySuspended } from './schedule-words.ts';

const FIRST_SCHEDULE = 'schedules:\n  nightly-import:\n    queue: imports\n    cron: "30 2 * * *"';

const COLUMNS: readonly Column<Schedule>[] = [
  {
    name: 'Schedule',
    wide: true,
    cell: ({ name, queue, source }) => (
      <>
        <a className="strong truncate" title={name} href={href(['schedules', name])}>
          {visibleName(name)}
        </a>
        <span className="muted small truncate">
          {queue}
          {source !== 'api' && ` · set in ${SOURCES[source]}`}
        </span>
      </>
    ),
  },
  {
    name: 'Status',
    width: 170,
    wide: true,
    cell: (schedule) => (
      <>
        <ScheduleState schedule={schedule} />
        {schedule.status === 'suspended' ? (
          <div className="why-suspended small">{whySuspended(schedule)}</div>
        ) : (
          schedule.failures > 0 && (
            <div className="muted small">{counted(schedule.failures, 'failed run')} in a row</div>
          )
        )}
      </>
    ),
  },
  {
    name: 'When',
    wide: true,
    cell: ({ description, timezone }) => (
      <>
        {description}
        <div className="muted small">{timezone}</div>
      </>
    ),
  },
  { name: 'Next run', width: 110, cell: ({ next_run_at }) => (next_run_at ? <Time due at={next_run_at} /> : '–') },
  { name: 'Recent runs', width: 150, cell: (schedule) => <RecentRuns schedule={schedule} /> },
];

const ACTIONS = actionsColumn<Schedule>(
  210,
  (schedule) => (
    <div className="row">
      <ScheduleControls small schedule={schedule} />
    </div>
  ),
  { wide: true },
);

export default function SchedulesPage(): ReactNode {
  const query = useRead('GET /admin/schedules', { every: 3000 });
  const canAct = useCan('operator');
  const [creating, setCreating] = useState(false);
  const suspended = query.data?.items.filter(({ status }) => status === 'suspended').length ?? 0;
  return (
    <Page
      title="Schedules"
      aside={suspended > 0 && <Badge tone="danger">{formatCount(suspended)} suspended</Badge>}
      description="Each tick adds one job to a queue. A tick is skipped while the run before it is unfinished."
      actions={
        canAct && (
          <Button variant="primary" icon={Plus} onClick={() => setCreating(true)}>
            New schedule
          </Button>
        )
      }
    >
      <Card flush>
        <Loaded query={query}>
          {({ items }) => (
            <Table
              label="Schedules"
              columns={[...COLUMNS, canAct && ACTIONS]}
              rows={items}
              rowKey={({ name }) => name}
              empty={
                <Empty title="No schedules yet" icon={CalendarClock}>
                  {canAct ? 'Make one here, call' : 'Call'} <code>reprise.schedule()</code> in your app, or name one in{' '}
                  <code>reprise.yaml</code>:<CodeBlock label="A first schedule">{FIRST_SCHEDULE}</CodeBlock>
                </Empty>
              }
            />
          )}
        </Loaded>
      </Card>
      {creating && <ScheduleDialog onClose={() => setCreating(false)} />}
    </Page>
  );
}
