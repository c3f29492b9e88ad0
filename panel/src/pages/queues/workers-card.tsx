import { Cpu } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Item } from '../../api/endpoints.ts';
import { useRead } from '../../api/use-read.ts';
import { Card } from '../../ui/page.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { type Column, Table } from '../../ui/table.tsx';
import { Time } from '../../ui/time.tsx';

const COLUMNS: readonly Column<Item<'GET /admin/workers'>>[] = [
  { name: 'Host', width: 260, cell: ({ host }) => host },
  { name: 'Process', width: 100, cell: ({ pid }) => pid },
  { name: 'Queues', cell: ({ queues }) => queues.join(', ') },
  { name: 'Started', width: 110, cell: ({ started_at }) => <Time at={started_at} /> },
  { name: 'Last seen', width: 110, cell: ({ seen_at }) => <Time at={seen_at} /> },
];

/** The live processes that run jobs: all of them, or those that serve one queue. */
export function WorkersCard({ queue }: { queue?: string }): ReactNode {
  return (
    <Card flush title="Workers">
      <Loaded query={useRead('GET /admin/workers', { every: 5000 })}>
        {({ items }) => (
          <Table
            label="Workers"
            columns={COLUMNS}
            rows={items.filter(({ queues }) => queue === undefined || queues.includes(queue))}
            rowKey={({ id }) => id}
            empty={
              <Empty title={queue === undefined ? 'No worker is running' : 'No worker serves this queue'} icon={Cpu}>
                Jobs wait, with their attempts intact, until <code>reprise serve</code> delivers them, your app calls{' '}
                <code>queue.work()</code>, or a pull worker asks for them.
              </Empty>
            }
          />
        )}
      </Loaded>
    </Card>
  );
}
