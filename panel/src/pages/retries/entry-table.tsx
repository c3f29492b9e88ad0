import type { ReactNode } from 'react';
import type { Entry } from '../../api/endpoints.ts';
import type { CurrentRow } from '../../api/use-current-rows.ts';
import { href } from '../../routing/location.ts';
import { useCan } from '../../shell/session.ts';
import { StatusBadge } from '../../ui/badge.tsx';
import { actionsColumn, type Column, Table } from '../../ui/table.tsx';
import { Time } from '../../ui/time.tsx';
import { Tooltip } from '../../ui/tooltip.tsx';
import { RowActions } from './row-actions.tsx';
import type { Selection } from './selection.tsx';
import type { Pauses } from './use-pauses.ts';
import { usePayloadColumns } from './use-payload-columns.tsx';

type Row = CurrentRow<Entry> & { pause: ReturnType<Pauses['of']> };

const COLUMNS: readonly Column<Row>[] = [
  {
    name: 'Queue',
    width: 148,
    wide: true,
    cell: ({ id, queue }) => (
      <a className="entry-link" href={href(['jobs', id])} title={queue}>
        <span className="truncate strong">{queue}</span> <span className="truncate mono">{id}</span>
      </a>
    ),
  },
  {
    name: 'Step',
    width: 124,
    cell: ({ step }) =>
      step && (
        <span className="entry-step clamp" title={step}>
          {step}
        </span>
      ),
  },
  { name: 'Error', wide: true, cell: ErrorCell },
  {
    name: 'Retries used',
    width: 88,
    cell: (entry) => (
      <span title="Retries used, of the most allowed">
        {entry.retries_used}/{entry.max_retries}
      </span>
    ),
  },
  { name: 'Status', width: 140, cell: (entry) => <StatusBadge {...entry} /> },
  { name: 'Next retry', width: 92, cell: NextRetry },
  { name: 'Created', width: 72, cell: (entry) => <Time at={entry.first_failed_at} /> },
];

/** The columns that are left out to make room for payload fields. */
const GIVE_WAY = ['Step', 'Retries used', 'Next retry'];

function ErrorCell({ id, error }: Entry): ReactNode {
  if (error === null) return <span className="muted">It never failed</span>;
  return (
    <Tooltip tip={error}>
      <a className="entry-error clamp" href={href(['jobs', id])}>
        {error}
      </a>
    </Tooltip>
  );
}

function NextRetry({ status, running, next_retry_at, replay_id, removed }: Row): ReactNode {
  if (removed) return null;
  if (next_retry_at) return <Time at={next_retry_at} due />;
  return status === 'retrying' && !running && replay_id && <a href={href(['replays', replay_id])}>In a replay</a>;
}

interface EntryTableProps {
  entries: readonly CurrentRow<Entry>[];
  selection: Selection;
  pauseOf: Pauses['of'];
  /** Whether the rows still belong to the previous filter, because the new ones are loading. */
  stale: boolean;
  empty: ReactNode;
}

export function EntryTable({ entries, selection, pauseOf, stale, empty }: EntryTableProps): ReactNode {
  const canAct = useCan('operator');
  const payloadColumns = usePayloadColumns(entries);
  if (entries.length === 0) return empty;
  const shownColumns = COLUMNS.filter(({ name }) => payloadColumns.length === 0 || !GIVE_WAY.includes(name));
  const checkbox = (label: string, own: readonly Entry[]): ReactNode => {
    const selectedCount = own.filter(({ id }) => selection.ids.has(id)).length;
    return (
      <input
        type="checkbox"
        aria-label={label}
        checked={selectedCount === own.length}
        ref={(input) => {
          if (input) input.indeterminate = selectedCount > 0 && selectedCount < own.length;
        }}
        onChange={({ target }) => stale || selection.set(own, target.checked)}
      />
    );
  };
  return (
    <div className="entries" data-freezes aria-busy={stale}>
      <Table
        label="Entries"
        rows={entries.map((entry): Row => ({ ...entry, pause: pauseOf(entry) }))}
        rowKey={({ id }) => id}
        isSelected={({ id }) => selection.ids.has(id)}
        columns={[
          canAct && {
            name: 'Select',
            width: 40,
            head: checkbox('Select all on this page', entries),
            cell: (entry) => checkbox(`Select ${entry.id}`, [entry]),
          },
          ...shownColumns.toSpliced(1, 0, ...payloadColumns),
          canAct && actionsColumn<Row>(140, (entry) => !entry.removed && <RowActions entry={entry} />),
        ]}
      />
    </div>
  );
}
