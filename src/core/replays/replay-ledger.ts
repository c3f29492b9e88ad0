import type { JobState, Move } from '../jobs/job-state.ts';
import { type Rejection, sumRejections } from './rejections.ts';

/** What can happen to an entry in a bulk replay. Each event is stored as one character. */
const REPLAY_EVENTS = {
  joined: 'j',
  sent: 's',
  /** Released to the workers, and then taken back to wait because the replay was paused. */
  heldBack: 'h',
  resolved: 'r',
  failed: 'f',
  /** Removed from the replay before it was released. */
  returned: 'w',
  /** Removed from the replay after it was released, but before it had an outcome. */
  recalled: 'x',
  /** Discarded, and then put back by an undo. */
  rejoined: 'u',
  /** Removed from the replay unsent, because the replay's patch or the queue's schema rejected it. */
  rejected: 'n',
  /** Follows `returned` or `recalled` when an earlier dead letter of the entry's order key was the reason. */
  blocked: 'b',
} as const;

/** A move that may leave an entry out of its bulk replay, for the reason in `rejection`. */
export interface ReplayMove extends Move {
  readonly rejection?: string;
  /** Whether it is left out because an earlier dead letter blocks it. */
  readonly isBlocked?: boolean;
}

/** The entries of one replay that share a queue and a cause. */
export interface CauseProgress {
  readonly queue: string;
  readonly causeId: string | null;
  total: number;
  /** The entries that have been released to the workers, and not taken back. */
  sent: number;
  resolved: number;
  failed: number;
  returned: number;
  /** How many of the returned entries were rejected, and why. Both are missing until one is. */
  rejected?: number;
  rejections?: Rejection[];
  /** How many of the returned entries were blocked by an earlier dead letter. It is missing until one is. */
  blocked?: number;
  /** How many of these entries are canaries. Null until `shareCanaries` has decided that. */
  canaries: number | null;
  verdict: 'undecided' | 'passed' | 'halted';
  /** Why it halted. */
  reason: string | null;
  /** The latest outcomes, one character each: `r` for resolved and `f` for failed. */
  recent: string;
}

/** The events of one queue and cause, as a string with one character for each event. */
export interface CauseEvents extends Pick<CauseProgress, 'queue' | 'causeId'> {
  readonly events: string;
  /** JSON: a `Rejection` for each of the reasons why entries were rejected. */
  readonly rejections: string | null;
}

const PASS_PERCENT = 80;
const WINDOW = 100;

function isInBulkReplay(job: JobState | null): job is JobState & { replayId: number } {
  return job?.status === 'retrying' && job.replayId !== null;
}

/** Whether the job is in a bulk replay, or has been in one, before or after the move. */
export function concernsReplay({ from, to }: Move): boolean {
  return from.replayId !== null || (to !== null && to.replayId !== null);
}

/** The event that a job change causes in the bulk replay that the job is in or joins. Null if there is none. */
export function replayEventOf(move: ReplayMove): { replayId: number; event: string } | null {
  const { from, to, lastFailure } = move;
  if (move.rejection !== undefined && to?.replayId) {
    const joined = isInBulkReplay(from) ? '' : REPLAY_EVENTS.joined;
    return { replayId: to.replayId, event: joined + REPLAY_EVENTS.rejected };
  }
  if (!isInBulkReplay(from)) {
    if (!isInBulkReplay(to)) return null;
    return { replayId: to.replayId, event: REPLAY_EVENTS[from.status === 'discarded' ? 'rejoined' : 'joined'] };
  }
  const { replayId } = from;
  const waiting = from.dueAt === null;
  if (isInBulkReplay(to)) {
    if (waiting === (to.dueAt === null)) return null;
    return { replayId, event: waiting ? REPLAY_EVENTS.sent : REPLAY_EVENTS.heldBack };
  }
  if (to?.status === 'resolved') return { replayId, event: REPLAY_EVENTS.resolved };
  if (lastFailure) return { replayId, event: REPLAY_EVENTS.failed };
  const event = waiting ? REPLAY_EVENTS.returned : REPLAY_EVENTS.recalled;
  return { replayId, event: move.isBlocked ? event + REPLAY_EVENTS.blocked : event };
}

/** How many entries have not been released yet. */
export function waitingIn({ total, sent, returned }: CauseProgress): number {
  return total - sent - returned;
}

/** How many entries have been released and have no outcome yet. */
export function inFlightIn({ sent, resolved, failed }: CauseProgress): number {
  return sent - resolved - failed;
}

/** Adds the events to the counts in `progressByCause`, which it changes in place. */
export function applyReplayEvents(progressByCause: CauseProgress[], batches: readonly CauseEvents[]): void {
  const byKey = new Map(progressByCause.map((progress) => [`${progress.queue}\n${progress.causeId}`, progress]));
  for (const { queue, causeId, events, rejections } of batches) {
    const key = `${queue}\n${causeId}`;
    let progress = byKey.get(key);
    if (!progress) {
      progress = {
        queue,
        causeId,
        total: 0,
        sent: 0,
        resolved: 0,
        failed: 0,
        returned: 0,
        canaries: null,
        verdict: 'undecided',
        reason: null,
        recent: '',
      };
      byKey.set(key, progress);
      progressByCause.push(progress);
    }
    const count = (event: keyof typeof REPLAY_EVENTS): number => events.split(REPLAY_EVENTS[event]).length - 1;
    progress.total += count('joined');
    progress.sent += count('sent') - count('heldBack') - count('recalled');
    progress.resolved += count('resolved');
    progress.failed += count('failed');
    progress.returned += count('returned') + count('recalled') - count('rejoined');
    if (events.includes(REPLAY_EVENTS.blocked)) progress.blocked = (progress.blocked ?? 0) + count('blocked');
    if (rejections !== null) {
      progress.returned += count('rejected');
      progress.rejected = (progress.rejected ?? 0) + count('rejected');
      progress.rejections = sumRejections([...(progress.rejections ?? []), ...JSON.parse(rejections)]);
    }
    progress.recent = (progress.recent + events.replace(/[^rf]/g, '')).slice(-WINDOW);
  }
}

/** Divides `canary` canaries evenly among the causes that have none yet. Each cause gets at least one. */
export function shareCanaries(progressByCause: readonly CauseProgress[], canary: number): void {
  const fresh = progressByCause.filter(({ canaries }) => canaries === null).sort((a, b) => a.total - b.total);
  // A cause that joins the replay later gets the share that it would have had from the start.
  let left = Math.floor((canary * fresh.length) / progressByCause.length);
  for (const [index, progress] of fresh.entries()) {
    progress.canaries = Math.min(progress.total, Math.max(1, Math.floor(left / (fresh.length - index))));
    left -= progress.canaries;
  }
}

/**
 * Marks a cause as passed once enough of its canaries succeed. Marks it as halted if too many of its canaries, or of
 * its latest entries, fail.
 */
export function updateVerdict(progress: CauseProgress): void {
  const { verdict, canaries, resolved, failed, recent } = progress;
  const outcomes = resolved + failed;
  const recentFailures = recent.split(REPLAY_EVENTS.failed).length - 1;
  if (verdict === 'halted' || canaries === null || outcomes === 0) return;
  const canariesAreBack = outcomes >= canaries || waitingIn(progress) + inFlightIn(progress) === 0;
  if (verdict === 'undecided' && canariesAreBack && 100 * resolved < PASS_PERCENT * outcomes) {
    halt(progress, `${failed} of its ${outcomes} canaries failed again`);
  } else if (recentFailures > WINDOW / 2) {
    halt(progress, `${recentFailures} of its latest ${recent.length} failed again`);
  } else if (canariesAreBack) {
    progress.verdict = 'passed';
  }
}

function halt(progress: CauseProgress, reason: string): void {
  progress.verdict = 'halted';
  progress.reason = reason;
}
