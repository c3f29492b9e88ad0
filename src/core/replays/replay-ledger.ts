import type { JobState, Move } from '../jobs/job-state.ts';

/** What can happen to an entry in a bulk replay. Each is stored as its letter. */
const REPLAY_EVENTS = {
  joined: 'j',
  sent: 's',
  /** Let go, and then held again by a pause. */
  heldBack: 'h',
  resolved: 'r',
  failed: 'f',
  /** Taken out before it was let go. */
  returned: 'w',
  /** Taken out after it was let go, with no outcome. */
  recalled: 'x',
  /** Discarded, and then put back by an undo. */
  rejoined: 'u',
} as const;

/** The entries of one replay that share a queue and a cause. */
export interface CauseProgress {
  readonly queue: string;
  readonly causeId: string | null;
  total: number;
  /** Let go, and not recalled. */
  sent: number;
  resolved: number;
  failed: number;
  returned: number;
  /** How many of its entries are canaries. Null until they have been shared out. */
  canaries: number | null;
  verdict: 'undecided' | 'passed' | 'halted';
  /** Why it halted. */
  reason: string | null;
  /** The letters of its latest outcomes. */
  recent: string;
}

/** Events of one lot. */
export interface CauseEvents extends Pick<CauseProgress, 'queue' | 'causeId'> {
  readonly events: string;
}

const PASS_PERCENT = 80;
const WINDOW = 100;

function isInBulkReplay(job: JobState | null): job is JobState & { replayId: number } {
  return job?.status === 'retrying' && job.replayId !== null;
}

/** What a move means to the bulk replay that its job is in, or joins. */
export function replayEventOf({ from, to, lastFailure }: Move): { replayId: number; event: string } | null {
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
  return { replayId, event: waiting ? REPLAY_EVENTS.returned : REPLAY_EVENTS.recalled };
}

/** Entries that have yet to be let go. */
export function waitingIn({ total, sent, returned }: CauseProgress): number {
  return total - sent - returned;
}

/** Entries that have been let go and have no outcome yet. */
export function inFlightIn({ sent, resolved, failed }: CauseProgress): number {
  return sent - resolved - failed;
}

/** Enters events in the lots, which it changes. */
export function applyReplayEvents(progressByCause: CauseProgress[], batches: readonly CauseEvents[]): void {
  const byKey = new Map(progressByCause.map((progress) => [`${progress.queue}\n${progress.causeId}`, progress]));
  for (const { queue, causeId, events } of batches) {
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
    progress.recent = (progress.recent + events.replace(/[^rf]/g, '')).slice(-WINDOW);
  }
}

/** Shares `canary` entries out over the lots that have none yet, evenly, and at least one to each. */
export function shareCanaries(progressByCause: readonly CauseProgress[], canary: number): void {
  const fresh = progressByCause.filter(({ canaries }) => canaries === null).sort((a, b) => a.total - b.total);
  // A lot that joins later gets the share that it would have had.
  let left = Math.floor((canary * fresh.length) / progressByCause.length);
  for (const [index, progress] of fresh.entries()) {
    progress.canaries = Math.min(progress.total, Math.max(1, Math.floor(left / (fresh.length - index))));
    left -= progress.canaries;
  }
}

/** Passes or halts a lot, if its outcomes so far call for either. */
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
