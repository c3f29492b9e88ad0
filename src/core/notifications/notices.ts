import ms from 'ms';
import type { Breaker } from '../flow/breaker.ts';
import { formatId } from '../id.ts';
import type { Failure } from '../jobs/failure.ts';
import type { CauseProgress } from '../replays/replay-ledger.ts';
import type { ScheduleState } from '../schedules/schedule-state.ts';
import { cleanText } from '../text/clean-text.ts';
import { counted } from '../text/counted.ts';
import type { Notice } from './notice.ts';

// The words of each notification.

const ERROR_LENGTH = 500;

/** Puts the error on one line, so that its text cannot be mistaken for other lines of the notification. */
export function errorLine(message: string): string {
  return `Error: ${cleanText(message.replace(/\s+/g, ' '), ERROR_LENGTH)}`;
}

function failureLines(failure: Failure | null): string[] {
  if (!failure) return [];
  const { step, message, detail } = failure;
  const coded = detail && !message.includes(detail) ? `${message} (${detail})` : message;
  return [...(step ? [`Step: ${step.replace(/\s+/g, ' ')}`] : []), errorLine(coded)];
}

export function page(segments: readonly string[], query?: Record<string, string>): string {
  return `/${segments.map(encodeURIComponent).join('/')}${query ? `?${new URLSearchParams(query)}` : ''}`;
}

function aboutSchedule({ name, queue }: ScheduleState): Pick<Notice, 'schedule' | 'queues' | 'page'> {
  return { schedule: name, queues: [queue], page: page(['schedules', name]) };
}

export function runFailed(
  schedule: ScheduleState,
  { jobId, attempts, failure }: { jobId: number; attempts: number; failure: Failure | null },
): Notice {
  const { name, queue, status, failures, suspendAfter } = schedule;
  const id = formatId('job', jobId);
  const outlook = status === 'active' && suspendAfter > 0 ? ` It is suspended at ${suspendAfter}.` : '';
  return {
    ...aboutSchedule(schedule),
    event: 'run_failed',
    title: `A run of the schedule ${name} failed`,
    lines: [
      `${id} in the queue ${queue} failed after ${counted(attempts, 'attempt')}, and is pending: it needs you.`,
      ...failureLines(failure),
      schedule.retired
        ? 'The schedule that started this run has been removed.'
        : `The schedule is ${status}, with ${counted(failures, 'failed run')} in a row.${outlook}`,
    ],
    page: page([], { queue, status: 'all', q: id }),
    jobId: id,
  };
}

export function scheduleSuspended(schedule: ScheduleState, failure: Failure | null): Notice {
  const { name, queue, failures } = schedule;
  return {
    ...aboutSchedule(schedule),
    event: 'schedule_suspended',
    title: `The schedule ${name} is suspended`,
    lines: [
      `${counted(failures, 'run')} in a row failed in the queue ${queue}. It will not run again until you resume it.`,
      ...failureLines(failure),
    ],
  };
}

export function scheduleRecovered(schedule: ScheduleState, jobId: number): Notice {
  const { name, queue, status } = schedule;
  const id = formatId('job', jobId);
  const still = status === 'active' ? [] : [`The schedule stays ${status} until you resume it.`];
  return {
    ...aboutSchedule(schedule),
    event: 'schedule_recovered',
    title: `The schedule ${name} has recovered`,
    lines: [`${id} in the queue ${queue} succeeded.`, ...still],
    jobId: id,
  };
}

export function scheduleSkipping(schedule: ScheduleState): Notice {
  const { name, queue, skips, currentJobId } = schedule;
  const jobId = formatId('job', currentJobId ?? 0);
  return {
    ...aboutSchedule(schedule),
    event: 'schedule_skipping',
    title: `The schedule ${name} is skipping its runs`,
    lines: [`${skips} ticks in a row were skipped, as ${jobId} in the queue ${queue} is unfinished.`],
    jobId,
  };
}

/** `failure` is null for a retry that expired, which keeps the error that it had. */
export function deadLetters(queue: string, causeId: string, failure: Failure | null): Notice {
  return {
    event: 'dead_letters',
    title: `Dead letters in ${queue}`,
    lines: failure ? failureLines(failure) : ['Their retries reached the TTL.'],
    page: page([], { queue, cause_id: causeId }),
    queues: [queue],
    causeId,
  };
}

/**
 * The notification for a breaker that has opened or closed: the queue's own, or that of its `group`. The list is empty
 * for any other change.
 */
export function breakerNotices(queue: string, before: Breaker, after: Breaker, now: number, group?: string): Notice[] {
  if ((before.openedAt === null) === (after.openedAt === null)) return [];
  const about = { page: page(['queues', queue], group === undefined ? undefined : { group }), queues: [queue], group };
  const subject =
    group === undefined ? queue : `${group ? `the group ${group}` : 'the jobs with no group'} in ${queue}`;
  if (before.openedAt === null) {
    const why = after.reason ? [errorLine(after.reason)] : [];
    const lines = ['Its jobs are held, and use no retries, until a probe succeeds.', ...why];
    return [{ ...about, event: 'breaker_opened', title: `The breaker of ${subject} has opened`, lines }];
  }
  const lines = [`It was open for ${ms(now - before.openedAt, { long: true })}. Its jobs are going out again.`];
  return [{ ...about, event: 'breaker_closed', title: `The breaker of ${subject} has closed`, lines }];
}

export function breakerUnused(queue: string): Notice {
  return {
    event: 'breaker_closed',
    title: `The breaker of ${queue} has closed`,
    lines: ['No job is left to probe with, so the other side may still be down. New jobs will be sent as usual.'],
    page: page(['queues', queue]),
    queues: [queue],
  };
}

const BLOCKS = {
  paused: 'The queue is paused.',
  no_worker: 'No worker serves the queue.',
  breaker: 'Its breaker is open.',
  bridge: 'Its bridge is down.',
  backlog: 'Its workers, or its rate limit, are not keeping up.',
};

export function overdue(queue: string, count: number, waitedMs: number, block: keyof typeof BLOCKS): Notice {
  return {
    event: 'overdue',
    title: `Jobs are overdue in ${queue}`,
    lines: [`${counted(count, 'job')} due, the oldest for ${ms(waitedMs, { long: true })}.`, BLOCKS[block]],
    page: page(['queues', queue]),
    queues: [queue],
  };
}

export function replayHalted(
  replayId: string,
  { queue, causeId, reason }: CauseProgress,
  error: string | null,
): Notice {
  return {
    event: 'replay_halted',
    title: `${replayId} has halted a cause in ${queue}`,
    lines: [reason ?? '', ...(error ? [errorLine(error)] : []), 'Its unsent entries are pending again.'],
    page: page(['replays', replayId]),
    queues: [queue],
    replayId,
    causeId: causeId ?? undefined,
  };
}

export function replayFinished(replayId: string, actor: string, progressByCause: readonly CauseProgress[]): Notice {
  const sum = (field: 'resolved' | 'failed' | 'returned'): string =>
    progressByCause.reduce((total, progress) => total + progress[field], 0).toLocaleString('en-US');
  const queues = [...new Set(progressByCause.map(({ queue }) => queue))];
  return {
    event: 'replay_finished',
    title: `${replayId} has finished in ${queues.length === 1 ? queues[0] : counted(queues.length, 'queue')}`,
    lines: [
      `${sum('resolved')} resolved, ${sum('failed')} failed again, and ${sum('returned')} not sent.`,
      `It was started by ${actor}.`,
    ],
    page: page(['replays', replayId]),
    queues,
    replayId,
  };
}

export function testNotice(channel: string, actor: string): Notice {
  return {
    event: 'test',
    title: `A test of the channel ${channel}`,
    lines: [`${actor} sent it. Nothing is wrong.`],
    page: page(['notifications']),
    queues: [],
  };
}
