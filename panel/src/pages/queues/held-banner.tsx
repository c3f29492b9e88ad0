import type { ReactNode } from 'react';
import { counted, formatCount } from '../../../../src/core/text/counted.ts';
import type { Reply } from '../../api/endpoints.ts';
import { href } from '../../routing/location.ts';
import { formatDuration } from '../../ui/format.ts';
import { Notice } from '../../ui/notice.tsx';
import { useNow } from '../../ui/time.tsx';

type Held = Reply<'GET /admin/dlq/stats'>['held_queues'][number];

const MOST_LISTED = 3;

const WHY: Record<Held['reason'], string> = {
  paused: 'the queue is paused',
  no_worker: 'no worker serves it',
  breaker: 'its breaker is open',
  bridge: 'its bridge is down',
  blocked: 'dead letters block their order keys',
};

export function HeldBanner({ held }: { held: readonly Held[] }): ReactNode {
  const now = useNow();
  const total = held.reduce((sum, { count }) => sum + count, 0);
  if (total === 0) return null;
  const listed = held.toSorted((a, b) => b.count - a.count).slice(0, MOST_LISTED);
  const headline = (
    <b>
      {counted(total, 'job')} {total === 1 ? 'is' : 'are'} held
    </b>
  );
  const where = ({ queue, reason, since }: Held): ReactNode => (
    <>
      in <a href={href(['queues', queue])}>{queue}</a>
      {since && ` for ${formatDuration(Math.max(1000, now - Date.parse(since)), 1)}`}: {WHY[reason]}.
    </>
  );
  if (held.length === 1)
    return (
      <Notice tone="warning">
        {headline} {where(held[0] as Held)}
      </Notice>
    );
  return (
    <Notice tone="warning">
      {headline}
      <ul>
        {listed.map((one) => (
          <li key={one.queue}>
            {formatCount(one.count)} {where(one)}
          </li>
        ))}
        {held.length > listed.length && (
          <li>
            <a href={href(['queues'])}>And {counted(held.length - listed.length, 'more queue')}</a>
          </li>
        )}
      </ul>
    </Notice>
  );
}
