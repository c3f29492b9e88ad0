import type { ReactNode } from 'react';
import { formatCount } from '../../../../src/core/counted.ts';
import { STATUSES } from '../../../../src/core/status.ts';
import type { Item } from '../../api/endpoints.ts';
import { useRead } from '../../api/use-read.ts';
import { href } from '../../routing/location.ts';
import { pageOf, useUrlState } from '../../routing/use-url-state.ts';
import { useCan } from '../../shell/session.ts';
import { StatusBadge } from '../../ui/badge.tsx';
import { Button } from '../../ui/button.tsx';
import { sentenceCase } from '../../ui/format.ts';
import { Card } from '../../ui/page.tsx';
import { PagedTable } from '../../ui/paged-table.tsx';
import { SearchBox } from '../../ui/search-box.tsx';
import { Segmented } from '../../ui/segmented.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import type { Column } from '../../ui/table.tsx';
import { Time } from '../../ui/time.tsx';

const STATUS_OPTIONS = ['all', ...STATUSES].map((value) => ({ value, label: sentenceCase(value) }));

const COLUMNS: readonly Column<Item<'GET /admin/jobs'>>[] = [
  { name: 'Job', wide: true, cell: ({ id }) => <a href={href(['jobs', id])}>{id}</a> },
  { name: 'Status', width: 190, cell: ({ status, running }) => <StatusBadge status={status} running={running} /> },
  { name: 'Runs', width: 90, cell: ({ attempts }) => formatCount(attempts) },
  {
    name: 'Next run',
    width: 150,
    cell: ({ due_at, running }) => (due_at && !running ? <Time due at={due_at} /> : '–'),
  },
  { name: 'Added', width: 120, cell: ({ created_at }) => <Time at={created_at} /> },
];

/** One queue's jobs, in any status. The list holds still until it is refreshed, as new jobs would push every row down. */
export function JobsCard({ queue }: { queue: string }): ReactNode {
  const [state, setState] = useUrlState();
  const { q, status = 'all' } = state;
  const query = useRead('GET /admin/jobs', { input: { queue, q, status, ...pageOf(state) } });
  const searchBy = useCan('operator') ? 'A job id, or text in its payload' : 'A job id';
  return (
    <Card
      flush
      title="Jobs"
      actions={
        <Button small busy={query.isFetching} onClick={() => query.refetch()}>
          Refresh
        </Button>
      }
    >
      <div className="toolbar">
        <Segmented label="Status" options={STATUS_OPTIONS} value={status} onChange={(status) => setState({ status })} />
        <SearchBox label="Search jobs" placeholder={searchBy} value={q} onSearch={(q) => setState({ q })} />
      </div>
      <Loaded query={query}>
        {(page) => (
          <PagedTable
            label="Jobs"
            columns={COLUMNS}
            page={page}
            rowKey={({ id }) => id}
            empty={<Empty title={q || status !== 'all' ? 'No jobs match' : 'This queue has no jobs'} />}
          />
        )}
      </Loaded>
    </Card>
  );
}
