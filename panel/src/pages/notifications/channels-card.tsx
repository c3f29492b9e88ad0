import type { ReactNode } from 'react';
import { counted } from '../../../../src/core/counted.ts';
import type { Item } from '../../api/endpoints.ts';
import { href } from '../../routing/location.ts';
import { useCan } from '../../shell/session.ts';
import { Badge } from '../../ui/badge.tsx';
import { formatList } from '../../ui/format.ts';
import { Card } from '../../ui/page.tsx';
import { actionsColumn, type Column, Table } from '../../ui/table.tsx';
import { ScheduleLinks } from '../schedules/schedule-links.tsx';
import { SOURCES } from '../schedules/schedule-words.ts';
import { EVENTS } from './events.ts';
import { TestButton } from './test-button.tsx';

export type Channel = Item<'GET /admin/channels'>;

const KINDS: Record<Channel['kind'], string> = { email: 'E-mail', slack: 'Slack', webhook: 'Webhook' };

const COLUMNS: readonly Column<Channel>[] = [
  {
    name: 'Channel',
    width: 240,
    wide: true,
    cell: ({ name, kind, source, queue }) => (
      <>
        <a className="strong truncate" title={name} href={href(['queues', queue])}>
          {name}
        </a>
        <span className="muted small">
          {KINDS[kind]} · set in {SOURCES[source]}
        </span>
      </>
    ),
  },
  {
    name: 'Sender',
    width: 220,
    wide: true,
    cell: ({ workers }) => (
      <>
        {workers > 0 ? <Badge tone="success">Live</Badge> : <Badge tone="warning">No sender</Badge>}
        <div className="muted small">
          {workers > 0 ? counted(workers, 'process', 'processes') : 'Messages wait for a process that declares it'}
        </div>
      </>
    ),
  },
  {
    name: 'Takes',
    wide: true,
    cell: ({ events, queues, schedules }) => (
      <>
        {Object.keys(EVENTS).every((event) => (events as string[]).includes(event))
          ? 'All events'
          : counted(new Set(events).size, 'event')}
        , from {queues ? formatList(queues) || 'no queue' : 'every queue'}
        {schedules.length > 0 && (
          <p className="muted small">
            Chosen by <ScheduleLinks names={schedules} />
          </p>
        )}
      </>
    ),
  },
];

const ACTIONS = actionsColumn<Channel>(124, ({ name, queue }) => <TestButton name={name} queue={queue} />, {
  wide: true,
});

export function ChannelsCard({ channels }: { channels: readonly Channel[] }): ReactNode {
  const columns = [...COLUMNS, useCan('operator') && ACTIONS];
  return (
    <Card flush title="Channels">
      <Table label="Channels" columns={columns} rows={channels} rowKey={({ name }) => name} />
    </Card>
  );
}
