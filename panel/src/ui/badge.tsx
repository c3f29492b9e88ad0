import type { ReactNode } from 'react';
import type { Outcome, Status } from '../../../src/core/jobs/status.ts';

/** The colours that carry meaning. Any element takes one as `data-tone`, which sets `--tone` and `--tone-soft`. */
export type Tone = 'neutral' | 'accent' | 'success' | 'warning' | 'danger';

export function Badge({ tone = 'neutral', children }: { tone?: Tone; children: ReactNode }): ReactNode {
  return (
    <span className="badge" data-tone={tone}>
      {children}
    </span>
  );
}

const STATUSES: Record<Status, readonly [label: string, tone: Tone]> = {
  queued: ['Queued', 'neutral'],
  running: ['Running', 'accent'],
  succeeded: ['Succeeded', 'success'],
  retrying: ['Waiting to retry', 'warning'],
  pending: ['Pending: needs you', 'danger'],
  replaying: ['Replaying', 'accent'],
  resolved: ['Resolved', 'success'],
  discarded: ['Discarded', 'neutral'],
};

interface StatusBadgeProps {
  status: Status;
  running?: boolean;
  /** Whether a bridge has sent the job, and the outcome is not known yet. */
  settling?: boolean | undefined;
  /** Whether the job has been removed since it was listed. */
  removed?: boolean;
  /** What is paused, if a pause keeps the job from being retried. */
  pause?: 'queue' | 'replay';
}

/** A job's status, in the same words everywhere. */
export function StatusBadge({ status, running, settling, removed, pause }: StatusBadgeProps): ReactNode {
  if (removed) return <Badge>Removed</Badge>;
  if (settling) return <Badge tone="accent">Settling</Badge>;
  if (pause) return <Badge tone="warning">{pause === 'queue' ? 'Queue paused' : 'Replay paused'}</Badge>;
  const [label, tone] = status === 'retrying' && running ? (['Retrying now', 'accent'] as const) : STATUSES[status];
  return <Badge tone={tone}>{label}</Badge>;
}

/** How an attempt ended, in the same words everywhere. */
export const OUTCOMES: Record<Outcome, readonly [label: string, tone: Tone]> = {
  succeeded: ['Succeeded', 'success'],
  failed: ['Failed', 'danger'],
  aborted: ['Stopped by a discard', 'neutral'],
  lease_lost: ['Its worker was lost', 'warning'],
};
