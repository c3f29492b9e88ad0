import { type ReactNode, useState } from 'react';
import { STATUSES } from '../../../../src/core/jobs/status.ts';
import { formatCount } from '../../../../src/core/text/counted.ts';
import { call } from '../../api/client.ts';
import type { Item } from '../../api/endpoints.ts';
import { type CurrentRow, useCurrentRows } from '../../api/use-current-rows.ts';
import { useRead } from '../../api/use-read.ts';
import { href, usePlace } from '../../routing/location.ts';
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
import { HoldText } from '../entry/hold-notice.tsx';
import { FILTER_LABELS } from '../retries/filter.ts';
import { FilterChip } from '../retries/filter-chip.tsx';
import { ConditionBox } from '../retries/filter-search.tsx';

const POLL_MS = 2000;

const PLACEMENT_FILTERS = ['group', 'order_key'] as const;

const STATUS_OPTIONS = ['all', ...STATUSES].map((value) => ({ value, label: sentenceCase(value) }));

const COLUMNS: readonly Column<CurrentRow<Item<'GET /admin/jobs'>>>[] = [
  {
    name: 'Job',
    wide: true,
    cell: (job) => (
      <>
        <a href={href(['jobs', job.id])}>{job.id}</a>
        <div className="muted small">{[job.group, job.order_key].filter(Boolean).join(' · ')}</div>
        {job.held && (
          <p className="muted small">
            <HoldText job={job} />
          </p>
        )}
      </>
    ),
  },
  { name: 'Status', width: 190, cell: (job) => <StatusBadge {...job} /> },
  { name: 'Runs', width: 90, cell: ({ attempts }) => formatCount(attempts) },
  {
    name: 'Next run',
    width: 150,
    cell: ({ due_at, running, removed, held }) =>
      due_at && !running && !removed && !held ? <Time due at={due_at} /> : '–',
  },
  { name: 'Added', width: 120, cell: ({ created_at }) => <Time at={created_at} /> },
];

/**
 * One queue's jobs, in any status. Each row is kept up to date. New jobs would push every row down, so they are listed
 * only on a refresh, or while the list is empty.
 */
export function JobsCard({ queue }: { queue: string }): ReactNode {
  const [state, setState] = useUrlState();
  const { q, group, order_key, status = 'all' } = state;
  const { where } = usePlace().lists;
  const isSearch = Boolean(q || group || order_key) || where.length > 0;
  const [isEmpty, setEmpty] = useState(false);
  // A search scans the payloads, which is too expensive to repeat on a timer.
  const every = isEmpty && !isSearch && POLL_MS;
  const query = useRead('GET /admin/jobs', {
    input: { queue, q, group, order_key, where, status, ...pageOf(state) },
    every,
  });
  if (isEmpty !== (query.data?.total === 0)) setEmpty(!isEmpty);
  const { rows, error } = useCurrentRows(query.data?.items, {
    name: 'jobs',
    read: async (ids, signal) =>
      (await call('GET /admin/jobs', { input: { ids: ids.join(), limit: ids.length }, signal })).items,
    every: POLL_MS,
  });
  const seesPayloads = useCan('operator');
  const searchBy = seesPayloads ? 'A job id, or text in its payload' : 'A job id';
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
        {seesPayloads && <ConditionBox />}
      </div>
      {(where.length > 0 || group || order_key) && (
        <div className="toolbar chips">
          {PLACEMENT_FILTERS.map(
            (name) =>
              state[name] && (
                <FilterChip
                  key={name}
                  label={FILTER_LABELS[name]}
                  text={state[name]}
                  onRemove={() => setState({ [name]: undefined })}
                />
              ),
          )}
          {where.map((text) => (
            <FilterChip
              key={text}
              label={FILTER_LABELS.where}
              text={text}
              onRemove={() => setState({ where: where.filter((other) => other !== text) })}
            />
          ))}
        </div>
      )}
      <Loaded query={{ ...query, error: query.error ?? error }}>
        {({ total }) => (
          <PagedTable
            label="Jobs"
            columns={COLUMNS}
            page={{ items: rows, total }}
            rowKey={({ id }) => id}
            empty={<Empty title={isSearch || status !== 'all' ? 'No jobs match' : 'This queue has no jobs'} />}
          />
        )}
      </Loaded>
    </Card>
  );
}
