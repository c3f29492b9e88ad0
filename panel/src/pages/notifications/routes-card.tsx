import type { ReactNode } from 'react';
import type { NoticeEvent } from '../../../../src/core/notifications/notice.ts';
import { Card } from '../../ui/page.tsx';
import { type Column, Table } from '../../ui/table.tsx';
import type { Channel } from './channels-card.tsx';
import { EVENTS } from './events.ts';

/** Shows which channels receive each event. */
export function RoutesCard({ channels }: { channels: readonly Channel[] }): ReactNode {
  const columns: Column<NoticeEvent>[] = [
    { name: 'When', width: 340, wide: true, cell: (event) => EVENTS[event] },
    { name: 'Event', width: 180, cell: (event) => <code className="muted">{event}</code> },
    {
      name: 'Goes to',
      cell: (event) =>
        channels
          .filter(({ events }) => events.includes(event))
          .map(({ name, queues }) => (queues ? `${name} (some queues)` : name))
          .join(', ') || <span className="muted">Nobody</span>,
    },
  ];
  return (
    <Card
      flush
      title="Which events go where"
      actions={<span className="muted small">A schedule that chooses its own channels notifies only those.</span>}
    >
      <Table label="Events" columns={columns} rows={Object.keys(EVENTS) as NoticeEvent[]} rowKey={String} />
    </Card>
  );
}
