import { type ReactNode, useState } from 'react';
import { planReplay } from '../../../../src/core/steps/replay-plan.ts';
import { actOnIds } from '../../actions/act-on-ids.ts';
import { offered } from '../../actions/offered.ts';
import { call } from '../../api/client.ts';
import type { Entry } from '../../api/endpoints.ts';
import { useAction } from '../../api/use-action.ts';
import { Button } from '../../ui/button.tsx';
import { ActionDialog } from '../../ui/dialog.tsx';
import { hasSteps, ReplayPlanNotice } from '../entry/steps.tsx';
import type { Job } from '../entry/use-job.ts';

type RowVerb = 'replay' | 'discard' | 'restore';

/** The buttons of one entry's row. Retry asks first if it would repeat a step that has succeeded. */
export function RowActions({ entry }: { entry: Entry }): ReactNode {
  const can = offered(entry);
  const [asking, setAsking] = useState<{ job: Job; replay: () => Promise<void> } | null>(null);
  async function start(verb: RowVerb): Promise<void> {
    const act = (): Promise<void> => actOnIds(verb, [{ id: entry.id, if_version: entry.version }], entry.queue);
    if (verb !== 'replay') return act();
    const job = await call('GET /admin/dlq/{id}', { id: entry.id });
    if (await repeatsSteps(job)) setAsking({ job, replay: act });
    else await act();
  }
  const { mutate, isPending } = useAction(start, { inPlace: true });
  const button = (verb: RowVerb, label: string): ReactNode => (
    <Button
      small
      className={verb === 'replay' ? '' : 'second-action'}
      variant={verb === 'replay' ? 'plain' : 'ghost'}
      aria-label={`${label} ${entry.id}`}
      busy={isPending}
      onClick={() => mutate(verb)}
    >
      {label}
    </Button>
  );
  return (
    <div className="row">
      {can.replay && button('replay', 'Retry')}
      {can.discard ? button('discard', 'Discard') : can.restore && button('restore', 'Restore')}
      {asking && (
        <ActionDialog title={`Retry ${entry.id}?`} submit="Retry" act={asking.replay} onClose={() => setAsking(null)}>
          <ReplayPlanNotice job={asking.job} />
        </ActionDialog>
      )}
    </div>
  );
}

async function repeatsSteps(job: Job): Promise<boolean> {
  if (!hasSteps(job)) return false;
  const { resume } = await call('GET /admin/queues/{id}', { id: job.queue });
  return planReplay(job, resume, {}).repeated.length > 0;
}
