import type { ReactNode } from 'react';
import { formatCount } from '../../../../src/core/text/counted.ts';
import type { Reply } from '../../api/endpoints.ts';
import { href, usePlace } from '../../routing/location.ts';
import { useUrlState } from '../../routing/use-url-state.ts';
import { Stat } from '../../ui/stat.tsx';
import { useNow } from '../../ui/time.tsx';
import { isLastDay, isView, lastDayQuery, VIEWS } from './views.ts';

interface StatusCardsProps {
  stats: Reply<'GET /admin/dlq/stats'> | undefined;
  queue: string | undefined;
  /** How many of the entries that are waiting to retry are paused. */
  paused: number;
}

/**
 * The counts by status. A card's link drops every filter except the queue, so that the table lists exactly what the
 * card counted.
 */
export function StatusCards({ stats, queue, paused }: StatusCardsProps): ReactNode {
  const [state] = useUrlState();
  const now = useNow();
  const kept = { queue, limit: state.limit, column: usePlace().lists.column };
  return (
    <nav className="stats status-cards" aria-label="Counts">
      {VIEWS.map(({ value, query, ...look }) => (
        <Stat
          key={value}
          {...look}
          note={value === 'waiting_to_retry' && paused > 0 ? `${formatCount(paused)} paused` : look.note}
          value={stats ? formatCount(stats[value]) : '–'}
          href={href([], { ...query, ...kept })}
          current={isView(query, state)}
        />
      ))}
      <Stat
        label="Last 24h"
        note="New failures"
        value={stats ? formatCount(stats.last_24h) : '–'}
        href={href([], { ...lastDayQuery(now), ...kept })}
        current={isLastDay(state)}
      />
    </nav>
  );
}
