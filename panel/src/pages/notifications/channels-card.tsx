import type { ReactNode } from 'react';
import { counted } from '../../../../src/core/text/counted.ts';
import type { Item } from '../../api/endpoints.ts';
import { href } from '../../routing/location.ts';
import { useCan } from '../../shell/session.ts';
import { Badge } from '../../ui/badge.tsx';
import { formatList } from '../../ui/format.ts';
import { Card } from '../../ui/page.tsx';
import { actionsColumn, type Column, Table } from '../../ui/table.tsx';
import { Tooltip } from '../../ui/tooltip.tsx';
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
  { name: 'Sender', width: 220, wide: true, cell: Sender },
  {
    name: 'Events',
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

/** Shows each reason why a channel's messages do not arrive, or "Live" if there is none. */
function Sender({ workers, paused, error, queue }: Channel): ReactNode {
  return (
    <>
      <div className="row">
        {paused && <Badge tone="warning">Paused</Badge>}
        {error !== null && <Badge tone="danger">Failing</Badge>}
        {workers === 0 && <Badge tone="warning">No sender</Badge>}
        {!paused && error === null && workers > 0 && <Badge tone="success">Live</Badge>}
      </div>
      {error !== null && (
        <Tooltip tip={error}>
          <p className="field-error small clamp">{error}</p>
        </Tooltip>
      )}
      {paused && (
        <p className="muted small">
          Messages wait until <a href={href(['queues', queue])}>its queue</a> is resumed
        </p>
      )}
      <p className="muted small">
        {workers > 0 ? counted(workers, 'process', 'processes') : 'Messages wait for a process that declares it'}
      </p>
    </>
  );
}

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
