import { Pencil, RotateCcw, Trash2 } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { actOnIds } from '../../actions/act-on-ids.ts';
import { offered } from '../../actions/offered.ts';
import { DONE } from '../../actions/outcome.ts';
import { RemoveDialog } from '../../actions/remove-dialog.tsx';
import { call } from '../../api/client.ts';
import { useAction } from '../../api/use-action.ts';
import { navigate } from '../../routing/location.ts';
import { useCan, useIsRedacted } from '../../shell/session.ts';
import { Button } from '../../ui/button.tsx';
import { toast } from '../../ui/toasts.tsx';
import { lastView } from '../retries/last-view.ts';
import { EditDialog } from './edit-dialog.tsx';
import { FromStepDialog } from './from-step-dialog.tsx';
import { useResumes } from './steps.tsx';
import { type Job, versionOf } from './use-job.ts';

export function EntryButtons({ job }: { job: Job }): ReactNode {
  const { id } = job;
  const can = offered(job);
  const canRemove = useCan('admin') && can.remove;
  const isRedacted = useIsRedacted(job.queue);
  const [dialog, setDialog] = useState<'edit' | 'fromStep' | 'remove' | null>(null);
  const hasStoredSteps = useResumes(job) && job.steps !== undefined;
  const close = (): void => setDialog(null);
  const condition = { if_version: versionOf(job) };
  const { mutate, isPending } = useAction((verb: 'replay' | 'discard' | 'restore') =>
    actOnIds(verb, [{ id, ...condition }], job.queue),
  );

  const isDelayed = job.status === 'queued' && job.due_at !== null && Date.parse(job.due_at) > Date.now();
  // Any time in the past means now by the server's clock, which may differ from the browser's.
  const runNow = useAction(() => call('PATCH /admin/jobs/{id}', { id, input: { run_at: job.created_at } }));

  function onRemoved(): void {
    toast(DONE.remove(id));
    navigate(lastView.get(), { replace: true });
  }

  return (
    <>
      {canRemove && (
        <Button variant="ghost" icon={Trash2} onClick={() => setDialog('remove')}>
          Remove
        </Button>
      )}
      {(can.discard || can.restore) && (
        <Button busy={isPending} onClick={() => mutate(can.discard ? 'discard' : 'restore')}>
          {can.discard ? 'Discard' : 'Restore'}
        </Button>
      )}
      {isDelayed && (
        <Button busy={runNow.isPending} onClick={() => runNow.mutate()}>
          Run now
        </Button>
      )}
      {can.edit && !isRedacted && (
        <Button icon={Pencil} onClick={() => setDialog('edit')}>
          Edit and replay
        </Button>
      )}
      {can.replay && hasStoredSteps && <Button onClick={() => setDialog('fromStep')}>Replay from a step</Button>}
      {can.replay && (
        <Button variant="primary" icon={RotateCcw} busy={isPending} onClick={() => mutate('replay')}>
          {job.status === 'retrying' ? 'Retry now' : 'Replay'}
        </Button>
      )}
      {dialog === 'edit' && <EditDialog job={job} onClose={close} />}
      {dialog === 'fromStep' && <FromStepDialog job={job} onClose={close} />}
      {dialog === 'remove' && (
        <RemoveDialog
          what={id}
          act={() => call('DELETE /admin/dlq/{id}', { id, input: condition })}
          onDone={onRemoved}
          onClose={close}
        />
      )}
    </>
  );
}
