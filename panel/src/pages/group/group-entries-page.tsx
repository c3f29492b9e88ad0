import type { ReactNode } from 'react';
import type { Entry } from '../../api/endpoints.ts';
import { useRead } from '../../api/use-read.ts';
import { href } from '../../routing/location.ts';
import { pageOf, useUrlState } from '../../routing/use-url-state.ts';
import { useCaller } from '../../shell/session.ts';
import { StatusBadge } from '../../ui/badge.tsx';
import { Card, Page } from '../../ui/page.tsx';
import { Pager } from '../../ui/pager.tsx';
import { SearchBox } from '../../ui/search-box.tsx';
import { Segmented } from '../../ui/segmented.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { actionsColumn, type Column, Table } from '../../ui/table.tsx';
import { Time } from '../../ui/time.tsx';
import { useFrozen, useInteracting } from '../retries/use-frozen.ts';
import { ReplayButton } from './replay-button.tsx';

const POLL_MS = 5000;

const STATUSES = [
  { value: 'all', label: 'All' },
  { value: 'pending', label: 'Pending' },
  { value: 'retrying', label: 'Retrying' },
  { value: 'resolved', label: 'Resolved' },
] as const;

const COLUMNS: Column<Entry>[] = [
  { name: 'Job', width: 130, cell: ({ id }) => <a href={href(['jobs', id])}>{id}</a> },
  { name: 'Status', width: 120, cell: ({ status, running }) => <StatusBadge status={status} running={running} /> },
  { name: 'Queue', width: 150, cell: ({ queue }) => queue },
  { name: 'Error', wide: true, cell: ({ error }) => <span className="truncate">{error}</span> },
  { name: 'Last failed', width: 110, cell: ({ last_failed_at }) => <Time at={last_failed_at} /> },
  actionsColumn(100, (entry) => <ReplayButton entry={entry} />),
];

/** The entries of the user's group. */
export default function GroupEntriesPage(): ReactNode {
  const [state, setState] = useUrlState();
  const input = { status: state.status ?? 'all', q: state.q, ...pageOf(state) };
  const query = useRead('GET /admin/dlq', { input, every: POLL_MS });
  // A new failure must not move another row's button under the pointer.
  const page = useFrozen(query, { frozen: useInteracting(), input });
  return (
    <Page title="Failures" description={`The jobs of ${useCaller().group} that have failed, latest first.`}>
      <Card flush>
        <div className="toolbar">
          <Segmented
            label="Status"
            options={STATUSES}
            value={STATUSES.find(({ value }) => value === input.status)?.value}
            onChange={(status) => setState({ status })}
          />
          <SearchBox label="Search by id or key" value={state.q} onSearch={(q) => setState({ q })} />
        </div>
        <Loaded query={{ ...query, data: page }} quiet>
          {({ events, total }) => (
            <>
              <Table
                label="Failures"
                columns={COLUMNS}
                rows={events}
                rowKey={({ id }) => id}
                empty={<Empty title="No failures match" />}
              />
              <Pager total={total} />
            </>
          )}
        </Loaded>
      </Card>
    </Page>
  );
}
