import { Pause, Play, X } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { isOpenReplay } from '../../../../src/core/replays/replay-progress.ts';
import { countEntries } from '../../../../src/core/text/counted.ts';
import { call } from '../../api/client.ts';
import { useAction } from '../../api/use-action.ts';
import { useCan } from '../../shell/session.ts';
import { Button } from '../../ui/button.tsx';
import { ActionDialog } from '../../ui/dialog.tsx';
import { toast } from '../../ui/toasts.tsx';
import type { Replay } from './progress.tsx';

/** The buttons that pause, resume and cancel a replay. They are shown to operators and admins until the replay ends. */
export function ReplayControls({ replay, small }: { replay: Replay; small?: boolean }): ReactNode {
  const { id, status, left } = replay;
  const [cancelling, setCancelling] = useState(false);
  const paused = status === 'paused';
  const toggle = useAction(() => call(`POST /admin/replays/{id}/${paused ? 'resume' : 'pause'}`, { id }), {
    onDone: (after) => toast(`${id} is ${after.status}.`),
  });
  if (!useCan('operator') || !isOpenReplay(replay)) return null;
  return (
    <div className="row">
      <Button small={small} icon={paused ? Play : Pause} busy={toggle.isPending} onClick={() => toggle.mutate()}>
        {paused ? 'Resume' : 'Pause'}
      </Button>
      <Button small={small} icon={X} onClick={() => setCancelling(true)}>
        Cancel
      </Button>
      {cancelling && (
        <ActionDialog
          danger
          title={`End ${id}?`}
          submit="End the replay"
          act={() => call('POST /admin/replays/{id}/cancel', { id })}
          onDone={() => toast(`${id} is cancelled. Its unsent entries are pending again.`)}
          onClose={() => setCancelling(false)}
        >
          <p>
            It has {countEntries(left)} left to send. Whatever is unsent becomes pending again, and can be replayed
            later. Nothing is lost.
          </p>
        </ActionDialog>
      )}
    </div>
  );
}
