import type { ReactNode } from 'react';
import { counted } from '../../../../src/core/text/counted.ts';
import { href } from '../../routing/location.ts';
import { Badge, type Tone } from '../../ui/badge.tsx';
import { formatTime, sentenceCase } from '../../ui/format.ts';
import { Time } from '../../ui/time.tsx';
import { Tooltip } from '../../ui/tooltip.tsx';
import type { Schedule } from './schedule-words.ts';

export type Run = Schedule['recent_runs'][number];

const STATUS_TONES: Record<Schedule['status'], Tone> = { active: 'success', paused: 'warning', suspended: 'danger' };

const RUN_TONES: Record<Run['status'], Tone> = {
  queued: 'accent',
  running: 'accent',
  retrying: 'warning',
  succeeded: 'success',
  failed: 'danger',
  discarded: 'neutral',
  removed: 'neutral',
  skipped: 'neutral',
};

export function ScheduleState({ schedule: { status } }: { schedule: Schedule }): ReactNode {
  return <Badge tone={STATUS_TONES[status]}>{sentenceCase(status)}</Badge>;
}

function runInWords({ status, skipped }: Run): string {
  return status === 'skipped' ? `Skipped ${counted(skipped, 'tick')}` : sentenceCase(status);
}

export function RunBadge({ run }: { run: Run }): ReactNode {
  return <Badge tone={RUN_TONES[run.status]}>{runInWords(run)}</Badge>;
}

/** When the run that is waiting to retry is tried again, if there is one. */
export function NextRetry({ schedule, small }: { schedule: Schedule; small?: boolean }): ReactNode {
  const at = schedule.recent_runs.find(({ next_retry_at }) => next_retry_at)?.next_retry_at;
  return (
    at && (
      <div className={small ? 'muted small' : 'muted'}>
        Next retry <Time due at={at} />
      </div>
    )
  );
}

/** A bar for each run, oldest first. A failure is taller and a skip is hollow, so colour is not the only sign. */
export function RecentRuns({ schedule }: { schedule: Schedule }): ReactNode {
  const { name, recent_runs: runs } = schedule;
  const [latest] = runs;
  if (!latest) return <span className="muted">None yet</span>;
  return (
    <>
      <a className="recent-runs" href={href(['schedules', name])}>
        {runs.toReversed().map((run) => (
          <Tooltip key={run.number} tip={`${runInWords(run)}, ${formatTime(run.due_at)}`}>
            <span role="img" aria-label={runInWords(run)} data-tone={RUN_TONES[run.status]} data-status={run.status} />
          </Tooltip>
        ))}
      </a>
      <div className="muted small">Latest: {runInWords(latest).toLowerCase()}</div>
      <NextRetry small schedule={schedule} />
    </>
  );
}
