import type { ReactNode } from 'react';
import type { Status } from '../../../../src/core/status.ts';
import type { Item } from '../../api/endpoints.ts';
import { useRead } from '../../api/use-read.ts';
import { href } from '../../routing/location.ts';
import { pageOf, useUrlState } from '../../routing/use-url-state.ts';
import { Badge, type Tone } from '../../ui/badge.tsx';
import { Card } from '../../ui/page.tsx';
import { Pager } from '../../ui/pager.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { type Column, Table } from '../../ui/table.tsx';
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
        <a href={href(['jobs', id])}>{title}</a>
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
  const page = pageOf(state);
  const query = useRead('GET /admin/notifications', { input: { channel, ...page }, every: page.offset === 0 && 3000 });
  const names = [...new Set([...channels, ...(channel ? [channel] : [])])];
  return (
    <Card
      flush
      title="Messages"
      actions={
        names.length > 0 && (
          <select
            aria-label="Channel"
            value={channel ?? ''}
            onChange={({ target }) => setState({ channel: target.value })}
          >
            <option value="">All channels</option>
            {names.map((name) => (
              <option key={name} value={name}>
                {name}
              </option>
            ))}
          </select>
        )
      }
    >
      <Loaded query={query} quiet>
        {({ items, total }) => (
          <>
            <Table
              label="Messages"
              columns={COLUMNS}
              rows={items}
              rowKey={({ id }) => id}
              empty={<Empty title={channel ? 'No messages for this channel' : 'No messages yet'} />}
            />
            <Pager total={total} />
          </>
        )}
      </Loaded>
    </Card>
  );
}
