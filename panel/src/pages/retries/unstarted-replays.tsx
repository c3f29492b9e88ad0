import type { ReactNode } from 'react';
import { counted } from '../../../../src/core/text/counted.ts';
import type { EntryFilter } from '../../api/endpoints.ts';
import { useRead } from '../../api/use-read.ts';
import { href } from '../../routing/location.ts';

/**
 * The count of "Retrying now" includes single replays that have not started, but its filter cannot list them. This note
 * explains the difference.
 */
export function UnstartedReplays({ filter, every }: { filter: EntryFilter; every: number | false }): ReactNode {
  const enabled = filter.running === true && String(filter.status).includes('replaying');
  const unstarted = { ...filter, status: 'replaying', running: false };
  const total = useRead('GET /admin/dlq', { input: { ...unstarted, limit: 1 }, every, enabled }).data?.total;
  if (!enabled || !total) return null;
  return (
    <p className="pager">
      <a href={href([], unstarted)}>{counted(total, 'replay')} still to start</a>
    </p>
  );
}
