import { Pause, Play } from 'lucide-react';
import type { ReactNode } from 'react';
import { call } from '../../api/client.ts';
import { useAction } from '../../api/use-action.ts';
import { href } from '../../routing/location.ts';
import { useCan } from '../../shell/session.ts';
import { Badge } from '../../ui/badge.tsx';
import { Button } from '../../ui/button.tsx';
import { plural } from '../../ui/format.ts';
import { Notice } from '../../ui/notice.tsx';
import { Time } from '../../ui/time.tsx';
import { toast } from '../../ui/toasts.tsx';
import type { Queue } from './policy-words.ts';

const HELD_BECAUSE = {
  paused: 'it is paused',
  no_worker: 'no worker serves it',
  breaker: 'its breaker is open',
} as const;

/** Everything that keeps a queue's jobs from running, or that nothing does. */
export function QueueState({ queue: { paused, workers, breaker } }: { queue: Queue }): ReactNode {
  const open = breaker !== null && breaker.state !== 'closed';
  return (
    <div className="row">
      {paused && <Badge tone="warning">Paused</Badge>}
      {open && <Badge tone="danger">Breaker {breaker.state}</Badge>}
      {workers === 0 && <Badge tone="warning">No worker</Badge>}
      {!paused && !open && workers > 0 && <Badge tone="success">Active</Badge>}
    </div>
  );
}

export function HeldNotice({ held: { queue, count, reason, since } }: { held: NonNullable<Queue['held']> }): ReactNode {
  return (
    <Notice tone="warning">
      <a href={href(['queues', queue])}>{queue}</a> is holding {plural(count, 'job')}, as {HELD_BECAUSE[reason]}.{' '}
      {since && (
        <>
          The oldest fell due <Time at={since} />.
        </>
      )}
    </Notice>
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
