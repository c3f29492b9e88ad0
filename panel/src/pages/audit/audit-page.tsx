import { ScrollText } from 'lucide-react';
import type { ReactNode } from 'react';
import { formatCount } from '../../../../src/core/text/counted.ts';
import type { Input, Item } from '../../api/endpoints.ts';
import { useRead } from '../../api/use-read.ts';
import { href } from '../../routing/location.ts';
import { pageOf, useUrlState } from '../../routing/use-url-state.ts';
import { Badge } from '../../ui/badge.tsx';
import { Button } from '../../ui/button.tsx';
import { formatTime, sentenceCase } from '../../ui/format.ts';
import { Card, Page } from '../../ui/page.tsx';
import { PagedTable } from '../../ui/paged-table.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import type { Column } from '../../ui/table.tsx';
import { Time } from '../../ui/time.tsx';
import { FilterSummary } from '../replays/filter-summary.tsx';
import { AUDIT_FILTERS, AuditFilters } from './audit-filters.tsx';

type AuditRecord = Item<'GET /admin/audit'>;

const TONES = { done: 'success', dry_run: 'neutral', refused: 'danger' } as const;
const FIRST_TARGETS = 5;

const COLUMNS: readonly Column<AuditRecord>[] = [
  { name: 'Action', width: 170, wide: true, cell: ({ action }) => <b>{sentenceCase(action)}</b> },
  { name: 'Details', wide: true, cell: (record) => <Details record={record} /> },
  { name: 'Jobs', width: 80, cell: ({ count, filter }) => (count > 0 || filter ? formatCount(count) : '–') },
  { name: 'Outcome', width: 90, cell: ({ outcome }) => <Badge tone={TONES[outcome]}>{sentenceCase(outcome)}</Badge> },
  {
    name: 'Who',
    width: 180,
    cell: ({ actor }) => (
      <a className="truncate" title={actor} href={href(['audit'], { actor })}>
        {actor}
      </a>
    ),
  },
  {
    name: 'When',
    width: 200,
    cell: ({ at }) => (
      <>
        <Time at={at} />
        <div className="muted small">{formatTime(at)}</div>
      </>
    ),
  },
];

export default function AuditPage(): ReactNode {
  const [state] = useUrlState();
  const filter = Object.fromEntries(AUDIT_FILTERS.flatMap((name) => (state[name] ? [[name, state[name]]] : [])));
  const query = useRead('GET /admin/audit', { input: { ...(filter as Input<'GET /admin/audit'>), ...pageOf(state) } });
  const filtered = Object.keys(filter).length > 0;
  return (
    <Page
      title="Audit"
      description="Every operator action, and every halt of a replay, latest first. Records cannot be changed or removed."
      actions={
        <>
          {filtered && (
            <a className="button" href="#/audit">
              Clear filters
            </a>
          )}
          <Button busy={query.isRefetching} onClick={() => query.refetch()}>
            Refresh
          </Button>
        </>
      }
    >
      <Card>
        <AuditFilters seenActions={query.data?.items.map(({ action }) => action) ?? []} />
      </Card>
      <Card flush>
        <Loaded query={query}>
          {(page) => (
            <PagedTable
              label="Audit records"
              columns={COLUMNS}
              page={page}
              rowKey={({ id }) => id}
              empty={<Empty title={filtered ? 'No records match' : 'Nothing has been done yet'} icon={ScrollText} />}
            />
          )}
        </Loaded>
      </Card>
    </Page>
  );
}

function Details({ record }: { record: AuditRecord }): ReactNode {
  const { id, action, targets, filter, message } = record;
  // An account is recorded under its id and its name, and a reader needs only the name.
  const shown = /^(user|token)_\d+$/.test(targets[0] ?? '') && targets.length === 2 ? targets.slice(1) : targets;
  const links = (names: readonly string[]): ReactNode => (
    <div className="row">
      {[...new Set(names)].map((name) => (
        <a key={name} className="truncate" title={name} href={pageOfTarget(action, name)}>
          {name}
        </a>
      ))}
    </div>
  );
  return (
    <>
      {links(shown.slice(0, FIRST_TARGETS))}
      {shown.length > FIRST_TARGETS && (
        <details>
          <summary className="muted small">{formatCount(shown.length - FIRST_TARGETS)} more</summary>
          {links(shown.slice(FIRST_TARGETS))}
        </details>
      )}
      {filter && <FilterSummary filter={filter} />}
      {message && <div className="muted small">{message}</div>}
      {tookEntriesInBulk(record) && (
        <a className="small" href={href([], { status: 'all', ever_in_audit: id })}>
          See entries
        </a>
      )}
    </>
  );
}

/** Removed entries are gone, so there is nothing to link to. */
function tookEntriesInBulk({ action, outcome, count }: AuditRecord): boolean {
  return outcome === 'done' && count > 0 && /^(?:(?:replay|discard|restore)_matching|retry_waiting)$/.test(action);
}

/** A target that has no page of its own links to the audit records about that target. */
function pageOfTarget(action: string, target: string): string {
  if (action.endsWith('_queue')) return href(['queues', target]);
  if (action.endsWith('_channel')) return href(['notifications'], { channel: target });
  if (action === 'delete_schedule') return href(['audit'], { target });
  if (action.endsWith('_schedule')) return href(['schedules', target]);
  const kind = /^(job|replay)_\d+$/.exec(target)?.[1];
  return kind && action !== 'remove' ? href([`${kind}s`, target]) : href(['audit'], { target });
}
