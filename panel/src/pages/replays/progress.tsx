import './replays.css';
import type { ReactNode } from 'react';
import { inFlight, isOpenReplay, type ReplayProgress } from '../../../../src/core/replays/replay-progress.ts';
import { counted, formatCount } from '../../../../src/core/text/counted.ts';
import type { Reply } from '../../api/endpoints.ts';
import { Badge, type Tone } from '../../ui/badge.tsx';

export type Replay = Reply<'GET /admin/replays/{id}'>;

const STATUSES: Record<Replay['status'], readonly [label: string, tone: Tone]> = {
  running: ['Running', 'accent'],
  paused: ['Paused', 'warning'],
  finished: ['Finished', 'success'],
  halted: ['Halted', 'danger'],
  cancelled: ['Cancelled', 'neutral'],
};

export function ReplayBadge({ replay }: { replay: Replay }): ReactNode {
  const { status, resolved, failed } = replay;
  if (status === 'finished' && failed > 0)
    return resolved === 0 ? <Badge tone="danger">All failed</Badge> : <Badge tone="warning">Some failed</Badge>;
  if (status === 'finished' && replay.rejected > 0)
    return <Badge tone="warning">{resolved === 0 ? 'All rejected' : 'Some rejected'}</Badge>;
  const [label, tone] = STATUSES[status];
  return <Badge tone={tone}>{label}</Badge>;
}

/** Shows the progress of a replay, or of one of its causes. */
export function Progress({ of: progress }: { of: ReplayProgress }): ReactNode {
  const { total, resolved, failed, left, returned } = progress;
  const parts = (
    [
      [resolved, 'resolved', 'success'],
      [failed, 'failed again', 'danger'],
      [inFlight(progress), 'on their way', 'accent'],
      [returned, 'not sent', 'neutral'],
      [left, 'left', undefined],
    ] as const
  ).filter(([count]) => count > 0);
  return (
    <>
      <div className="replay-bar" aria-hidden>
        {parts.map(
          ([count, name, tone]) =>
            tone && <span key={name} data-tone={tone} style={{ width: `${(100 * count) / total}%` }} />,
        )}
      </div>
      <ul className="replay-counts muted small">
        {parts.map(([count, name]) => (
          <li key={name}>
            {formatCount(count)} {name}
          </li>
        ))}
      </ul>
    </>
  );
}

/** The canary's verdicts in a few words. */
export function verdictsOf(replay: Replay): string[] {
  if (replay.canary === 0) return ['None'];
  const words = { passed: 'passed', halted: 'halted', undecided: isOpenReplay(replay) ? 'on trial' : 'undecided' };
  return Object.entries(words).flatMap(([verdict, word]) => {
    const count = replay.causes.filter((cause) => cause.verdict === verdict).length;
    return count > 0 ? `${counted(count, 'cause')} ${word}` : [];
  });
}
