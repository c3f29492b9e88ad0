import type { ReactNode } from 'react';
import type { Status } from '../../../../src/core/jobs/status.ts';
import type { Item } from '../../api/endpoints.ts';
import { useRead } from '../../api/use-read.ts';
import { href } from '../../routing/location.ts';
import { pageOf, useUrlState } from '../../routing/use-url-state.ts';
import { Badge, type Tone } from '../../ui/badge.tsx';
import { NameFilter } from '../../ui/name-filter.tsx';
import { Card } from '../../ui/page.tsx';
import { PagedTable } from '../../ui/paged-table.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import type { Column } from '../../ui/table.tsx';
import { Time } from '../../ui/time.tsx';

/** What a job's status means for its message. */
const DELIVERY: Record<Status, readonly [label: string, tone: Tone]> = {
  queued: ['Waiting', 'neutral'],
  running: ['Sending', 'accent'],
  replaying: ['Sending', 'accent'],
  succeeded: ['Sent', 'success'],
  resolved: ['Sent', 'success'],
  retrying: ['Failed: will retry', 'warning'],
  pending: ['Failed: needs you', 'danger'],
  discarded: ['Discarded', 'neutral'],
};

const COLUMNS: readonly Column<Item<'GET /admin/notifications'>>[] = [
  {
    name: 'Message',
    wide: true,
    cell: ({ id, title, error, status }) => (
      <>
        <div>
          <a href={href(['jobs', id])}>{title}</a>
        </div>
        {error !== null && status !== 'resolved' && (
          <span className="muted small clamp" title={error}>
            {error}
          </span>
        )}
      </>
    ),
  },
  { name: 'Status', width: 150, cell: ({ status }) => <Badge tone={DELIVERY[status][1]}>{DELIVERY[status][0]}</Badge> },
  {
    name: 'Channel',
    width: 180,
    cell: ({ channel }) => (
      <span className="truncate" title={channel}>
        {channel}
      </span>
    ),
  },
  { name: 'When', width: 100, cell: ({ created_at }) => <Time at={created_at} /> },
];

/** What was sent, is waiting or has failed, latest first. */
export function MessagesCard({ channels }: { channels: readonly string[] }): ReactNode {
  const [state, setState] = useUrlState();
  const { channel } = state;
  const paging = pageOf(state);
  const query = useRead('GET /admin/notifications', {
    input: { channel, ...paging },
    every: paging.offset === 0 && 3000,
  });
  return (
    <Card
      flush
      title="Messages"
      actions={
        (channels.length > 0 || channel) && (
          <NameFilter
            label="Channel"
            all="All channels"
            names={channels}
            value={channel}
            onChange={(channel) => setState({ channel })}
          />
        )
      }
    >
      <Loaded query={query} quiet>
        {(page) => (
          <PagedTable
            label="Messages"
            columns={COLUMNS}
            page={page}
            rowKey={({ id }) => id}
            empty={<Empty title={channel ? 'No messages for this channel' : 'No messages yet'} />}
          />
        )}
      </Loaded>
    </Card>
  );
}
