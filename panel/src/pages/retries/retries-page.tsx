import './retries.css';
import { type ReactNode, useEffect, useState } from 'react';
import { useRead } from '../../api/use-read.ts';
import { href, usePlace } from '../../routing/location.ts';
import { pageOf } from '../../routing/use-url-state.ts';
import { useCan } from '../../shell/session.ts';
import { Card, Page } from '../../ui/page.tsx';
import { Pager } from '../../ui/pager.tsx';
import { Loaded } from '../../ui/states.tsx';
import { BridgeBanner } from '../queues/bridge-banner.tsx';
import { HeldBanner } from '../queues/held-banner.tsx';
import { SuspendedBanner } from '../schedules/suspended-banner.tsx';
import { type BulkAction, BulkDialog } from './bulk-dialog.tsx';
import { EntryTable } from './entry-table.tsx';
import { FailureChart } from './failure-chart.tsx';
import { filterOf } from './filter.ts';
import { FilterBar } from './filter-bar.tsx';
import { lastView } from './last-view.ts';
import { LiveControls, LiveStatus, usePollInterval } from './live.tsx';
import { MatchingButtons } from './matching-buttons.tsx';
import { NoEntries } from './no-entries.tsx';
import { PausedBanner } from './paused-banner.tsx';
import { SelectionBar, useSelection } from './selection.tsx';
import { StatusCards } from './status-cards.tsx';
import { TopCauses } from './top-causes.tsx';
import { UnstartedReplays } from './unstarted-replays.tsx';
import { useEntries } from './use-entries.ts';
import { useFrozen, useInteracting } from './use-frozen.ts';
import { usePauses } from './use-pauses.ts';

export default function RetriesPage(): ReactNode {
  const place = usePlace();
  const state = place.query;
  const filter = filterOf(place);
  const queue = filter.queue ?? filter.integration_id;
  const canAct = useCan('operator');
  const every = usePollInterval();
  const selection = useSelection(filter);
  const interacting = useInteracting();
  const frozen = interacting || selection.ids.size > 0;
  const [bulk, setBulk] = useState<BulkAction | null>(null);

  useEffect(() => lastView.set(href([], { ...place.query, ...place.lists })), [place]);

  const entries = useEntries({ ...filter, ...pageOf(state) }, every, frozen);
  const stats = useRead('GET /admin/dlq/stats', { input: { queue }, every });
  // The banners above the table are frozen too, because a change in their height would move the rows.
  const frozenStats = useFrozen(stats, { frozen: interacting, input: queue });
  const suspended = useFrozen(useRead('GET /admin/schedules', { input: { status: 'suspended' }, every }), {
    frozen: interacting,
    input: queue,
  });
  const pauses = usePauses(queue, every, interacting);
  const { page } = entries;

  return (
    <Page
      title="Retries"
      description={<LiveStatus frozen={frozen} error={entries.error ?? stats.error} />}
      actions={
        <>
          <LiveControls />
          {canAct && (
            <MatchingButtons
              filter={filter}
              total={entries.query.data?.total}
              selected={selection.ids}
              waiting={stats.data?.waiting_to_retry}
              onBulk={setBulk}
            />
          )}
        </>
      }
    >
      <SuspendedBanner schedules={suspended?.items.filter((schedule) => !queue || schedule.queue === queue) ?? []} />
      <BridgeBanner queues={pauses.bridgesDown} />
      <HeldBanner held={frozenStats?.held_queues ?? []} />
      <PausedBanner replays={pauses.replays} />
      <StatusCards stats={stats.data} queue={queue} paused={pauses.waiting} />
      {frozenStats?.total !== 0 && (
        <div className="overview">
          <FailureChart queue={queue} every={every} />
          <TopCauses filter={filter} every={every} frozen={interacting} onBulk={setBulk} />
        </div>
      )}
      <Card flush>
        <FilterBar filter={filter} />
        <Loaded query={{ ...entries.query, data: page }} quiet>
          {({ events, total }) => (
            <>
              <EntryTable
                entries={events}
                selection={selection}
                pauseOf={pauses.of}
                stale={entries.query.isPlaceholderData}
                empty={<NoEntries stats={stats.data} />}
              />
              <UnstartedReplays filter={filter} every={every} />
              <Pager total={total} />
            </>
          )}
        </Loaded>
      </Card>
      <SelectionBar selection={selection} />
      {bulk && <BulkDialog {...bulk} onClose={() => setBulk(null)} />}
    </Page>
  );
}
