import type { ReactNode } from 'react';
import { useRead } from '../../api/use-read.ts';
import { formatCount } from '../../ui/format.ts';
import { Page } from '../../ui/page.tsx';
import { Stat } from '../../ui/stat.tsx';
import { Loaded } from '../../ui/states.tsx';

export default function RetriesPage(): ReactNode {
  return (
    <Page title="Retries">
      <Loaded query={useRead('GET /admin/dlq/stats', { every: 5000 })}>
        {(stats) => (
          <div className="stats">
            <Stat label="Pending" note="Needs you" value={formatCount(stats.pending)} />
            <Stat label="Last 24h" value={formatCount(stats.last_24h)} />
          </div>
        )}
      </Loaded>
    </Page>
  );
}
