import { History } from 'lucide-react';
import type { ReactNode } from 'react';
import { isOpenReplay } from '../../../../src/core/replays/replay-progress.ts';
import { useRead } from '../../api/use-read.ts';
import { href } from '../../routing/location.ts';
import { pageOf, useUrlState } from '../../routing/use-url-state.ts';
import { useCan } from '../../shell/session.ts';
import { Card, Page } from '../../ui/page.tsx';
import { PagedTable } from '../../ui/paged-table.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { actionsColumn, type Column } from '../../ui/table.tsx';
import { Time } from '../../ui/time.tsx';
import { FilterSummary } from './filter-summary.tsx';
import { Progress, type Replay, ReplayBadge, verdictsOf } from './progress.tsx';
import { ReplayControls } from './replay-controls.tsx';

const COLUMNS: readonly Column<Replay>[] = [
  {
    name: 'Replay',
    width: 190,
    wide: true,
    cell: ({ id, actor, created_at }) => (
      <>
        <a className="strong" href={href(['replays', id])}>
          {id}
        </a>{' '}
        <span className="muted small">
          <Time at={created_at} />
        </span>
        <span className="muted small truncate" title={actor}>
          {actor}
        </span>
      </>
    ),
  },
  { name: 'Filter', wide: true, cell: ({ filter }) => <FilterSummary filter={filter} /> },
  { name: 'Progress', wide: true, cell: (replay) => <Progress of={replay} /> },
  { name: 'Status', width: 116, cell: (replay) => <ReplayBadge replay={replay} /> },
  { name: 'Canary', width: 130, cell: (replay) => verdictsOf(replay).map((words) => <div key={words}>{words}</div>) },
];

const ACTIONS = actionsColumn<Replay>(190, (replay) => <ReplayControls small replay={replay} />);

export default function ReplaysPage(): ReactNode {
  const [state] = useUrlState();
  const canAct = useCan('operator');
  return (
    <Page
      title="Replays"
      description="Bulk replays go out gradually. A canary tests each cause before the rest follow."
    >
      <Card flush>
        <Loaded query={useRead('GET /admin/replays', { input: pageOf(state), every: 2000 })}>
          {(page) => (
            <PagedTable
              label="Replays"
              columns={[...COLUMNS, canAct && page.items.some(isOpenReplay) && ACTIONS]}
              page={page}
              rowKey={({ id }) => id}
              empty={
                <Empty title="No bulk replays" icon={History}>
                  <p>
                    An operator starts one on <a href="#/">Retries</a>, from a cause or from everything that matches.
                  </p>
                </Empty>
              }
            />
          )}
        </Loaded>
      </Card>
    </Page>
  );
}
