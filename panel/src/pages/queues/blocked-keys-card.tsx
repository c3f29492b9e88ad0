import type { ReactNode } from 'react';
import { counted } from '../../../../src/core/text/counted.ts';
import { useRead } from '../../api/use-read.ts';
import { href } from '../../routing/location.ts';
import { Card } from '../../ui/page.tsx';
import { Loaded } from '../../ui/states.tsx';
import { Table } from '../../ui/table.tsx';
import { waitingInKeyHref } from './waiting-in-key.ts';

/** The order keys whose jobs wait behind a dead letter. It shows nothing while there are none. */
export function BlockedKeysCard({ queue }: { queue: string }): ReactNode {
  const query = useRead('GET /admin/queues/{id}/blocked-keys', { id: queue, every: 3000 });
  if (!query.data?.total) return null;
  const { items, total } = query.data;
  const summary = total > items.length ? `Showing ${items.length} of ${counted(total, 'key')}. ` : '';
  return (
    <Card
      flush
      title="Blocked order keys"
      actions={<span className="muted small">{summary}Replay or discard the dead letter to let the jobs go.</span>}
    >
      <Loaded query={query}>
        {() => (
          <Table
            label="Blocked order keys"
            columns={[
              { name: 'Order key', wide: true, cell: ({ order_key }) => order_key },
              { name: 'Group', cell: ({ group }) => group ?? '–' },
              {
                name: 'Dead letter',
                width: 160,
                cell: ({ blocked_by }) => <a href={href(['jobs', blocked_by])}>{blocked_by}</a>,
              },
              {
                name: 'Waiting behind it',
                width: 160,
                cell: (key) => <a href={waitingInKeyHref({ queue, ...key })}>{counted(key.waiting, 'job')}</a>,
              },
            ]}
            rows={items}
            rowKey={({ blocked_by }) => blocked_by}
          />
        )}
      </Loaded>
    </Card>
  );
}
