import { Pause, Play } from 'lucide-react';
import type { ReactNode } from 'react';
import { call } from '../../api/client.ts';
import { useAction } from '../../api/use-action.ts';
import { useCan } from '../../shell/session.ts';
import { Badge } from '../../ui/badge.tsx';
import { Button } from '../../ui/button.tsx';
import { toast } from '../../ui/toasts.tsx';
import type { Queue } from './policy-words.ts';

/** Shows each reason why a queue's jobs do not run, or "Active" if there is none. */
export function QueueState({ queue: { closed, paused, workers, breaker, bridge } }: { queue: Queue }): ReactNode {
  const open = breaker !== null && breaker.state !== 'closed';
  const down = Boolean(bridge?.down_since);
  return (
    <div className="row">
      {closed && <Badge tone="warning">Closed to new jobs</Badge>}
      {paused && <Badge tone="warning">Paused</Badge>}
      {open && <Badge tone="danger">Breaker {breaker.state}</Badge>}
      {down && <Badge tone="danger">Bridge down</Badge>}
      {workers === 0 && <Badge tone="warning">No worker</Badge>}
      {!closed && !paused && !open && !down && workers > 0 && <Badge tone="success">Active</Badge>}
    </div>
  );
}

export function PauseButton({ queue: { name, paused }, small }: { queue: Queue; small?: boolean }): ReactNode {
  const { mutate, isPending } = useAction(
    () => call(`POST /admin/queues/{id}/${paused ? 'resume' : 'pause'}`, { id: name }),
    {
      onDone: (after) =>
        toast(after.paused ? `Paused ${name}. Running jobs finish, and new ones wait.` : `Resumed ${name}.`),
    },
  );
  if (!useCan('operator')) return null;
  return (
    <Button small={small} icon={paused ? Play : Pause} busy={isPending} onClick={() => mutate()}>
      {paused ? 'Resume' : 'Pause'}
    </Button>
  );
}
