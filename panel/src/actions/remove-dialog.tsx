import type { ReactNode } from 'react';
import { ActionDialog } from '../ui/dialog.tsx';

interface RemoveDialogProps {
  /** What will be removed, such as "job_7" or "3 entries". */
  what: string;
  act: () => Promise<unknown>;
  onDone: () => void;
  onClose: () => void;
}

export function RemoveDialog({ what, ...dialog }: RemoveDialogProps): ReactNode {
  return (
    <ActionDialog title={`Remove ${what}?`} submit="Remove for good" danger {...dialog}>
      <p>
        <b>This is permanent.</b> Payloads and history are deleted, and cannot be restored or replayed. Only the audit
        record stays.
      </p>
      <p className="muted">
        To stop the attempts and keep the data, discard instead. A removal leaves a person's queued and succeeded jobs:
        to delete those too, use <a href="#/erasure">Erasure</a>.
      </p>
    </ActionDialog>
  );
}
