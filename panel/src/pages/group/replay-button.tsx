import type { ReactNode } from 'react';
import { offered } from '../../actions/offered.ts';
import { call } from '../../api/client.ts';
import type { Entry } from '../../api/endpoints.ts';
import { useAction } from '../../api/use-action.ts';
import { useCan } from '../../shell/session.ts';
import { Button } from '../../ui/button.tsx';
import { toast } from '../../ui/toasts.tsx';

/** Sends one entry again as it is. It shows nothing if the user or the entry's status does not allow that. */
export function ReplayButton({ entry }: { entry: Entry }): ReactNode {
  const { id, version } = entry;
  const { mutate, isPending } = useAction(
    () => call('POST /admin/dlq/{id}/replay', { id, bodyText: JSON.stringify({ if_version: version }) }),
    { onDone: () => toast(`${id} is being sent again.`) },
  );
  if (!useCan('operator') || !offered(entry).replay) return null;
  return (
    <Button small aria-label={`Replay ${id}`} busy={isPending} onClick={() => mutate()}>
      Replay
    </Button>
  );
}
