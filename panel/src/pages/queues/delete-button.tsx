import { Trash2 } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { counted } from '../../../../src/core/text/counted.ts';
import { call } from '../../api/client.ts';
import { navigate } from '../../routing/location.ts';
import { useCan } from '../../shell/session.ts';
import { Button } from '../../ui/button.tsx';
import { ActionDialog } from '../../ui/dialog.tsx';
import { toast } from '../../ui/toasts.tsx';
import type { Queue } from './policy-words.ts';

export function DeleteButton({ queue: { name, counts } }: { queue: Queue }): ReactNode {
  const [open, setOpen] = useState(false);
  if (!useCan('admin')) return null;
  return (
    <>
      <Button icon={Trash2} onClick={() => setOpen(true)}>
        Delete
      </Button>
      {open && (
        <ActionDialog
          danger
          title={`Delete ${name}?`}
          submit="Delete the queue"
          act={() => call('DELETE /admin/queues/{id}', { id: name })}
          onDone={() => {
            navigate('#/queues', { replace: true });
            toast(`Deleted ${name}.`);
          }}
          onClose={() => setOpen(false)}
        >
          <p>
            <b>This is permanent.</b> It also deletes{' '}
            {counted(counts.succeeded + counts.resolved + counts.discarded, 'finished job')}: those that succeeded, were
            resolved or were discarded.
          </p>
          <p className="muted">
            A queue with unfinished jobs, dead letters or a schedule is not deleted. A queue comes back if reprise.yaml
            or code still declares it.
          </p>
        </ActionDialog>
      )}
    </>
  );
}
