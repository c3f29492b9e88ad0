import type { JobState, Move } from './job-state.ts';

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
export interface Lot {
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
export interface LotEvents extends Pick<Lot, 'queue' | 'causeId'> {
  readonly events: string;
}

const PASS_PERCENT = 80;
const WINDOW = 100;

function isInBulkReplay(job: JobState | null): job is JobState & { replayId: number } {
  return job?.status === 'retrying' && job.replayId !== null;
}

/** What a move means to the bulk replay that its job is in, or joins. */
export function replayEventOf({ from, to, setback }: Move): { replayId: number; event: string } | null {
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
  if (setback) return { replayId, event: REPLAY_EVENTS.failed };
  return { replayId, event: waiting ? REPLAY_EVENTS.returned : REPLAY_EVENTS.recalled };
}

/** Entries that have yet to be let go. */
export function waitingIn({ total, sent, returned }: Lot): number {
  return total - sent - returned;
}

/** Entries that have been let go and have no outcome yet. */
export function inFlightIn({ sent, resolved, failed }: Lot): number {
  return sent - resolved - failed;
}

/** Enters events in the lots, which it changes. */
export function enterEvents(lots: Lot[], batches: readonly LotEvents[]): void {
  const byKey = new Map(lots.map((lot) => [`${lot.queue}\n${lot.causeId}`, lot]));
  for (const { queue, causeId, events } of batches) {
    const key = `${queue}\n${causeId}`;
    let lot = byKey.get(key);
    if (!lot) {
      lot = {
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
      byKey.set(key, lot);
      lots.push(lot);
    }
    const count = (event: keyof typeof REPLAY_EVENTS): number => events.split(REPLAY_EVENTS[event]).length - 1;
    lot.total += count('joined');
    lot.sent += count('sent') - count('heldBack') - count('recalled');
    lot.resolved += count('resolved');
    lot.failed += count('failed');
    lot.returned += count('returned') + count('recalled') - count('rejoined');
    lot.recent = (lot.recent + events.replace(/[^rf]/g, '')).slice(-WINDOW);
  }
}

/** Shares `canary` entries out over the lots that have none yet, evenly, and at least one to each. */
export function shareCanaries(lots: readonly Lot[], canary: number): void {
  const fresh = lots.filter(({ canaries }) => canaries === null).sort((a, b) => a.total - b.total);
  // A lot that joins later gets the share that it would have had.
  let left = Math.floor((canary * fresh.length) / lots.length);
  for (const [index, lot] of fresh.entries()) {
    lot.canaries = Math.min(lot.total, Math.max(1, Math.floor(left / (fresh.length - index))));
    left -= lot.canaries;
  }
}

/** Passes or halts a lot, if its outcomes so far call for either. */
export function judge(lot: Lot): void {
  const { verdict, canaries, resolved, failed, recent } = lot;
  const outcomes = resolved + failed;
  const recentFailures = recent.split(REPLAY_EVENTS.failed).length - 1;
  if (verdict === 'halted' || canaries === null || outcomes === 0) return;
  const canariesAreBack = outcomes >= canaries || waitingIn(lot) + inFlightIn(lot) === 0;
  if (verdict === 'undecided' && canariesAreBack && 100 * resolved < PASS_PERCENT * outcomes) {
    halt(lot, `${failed} of its ${outcomes} canaries failed again`);
  } else if (recentFailures > WINDOW / 2) {
    halt(lot, `${recentFailures} of its latest ${recent.length} failed again`);
  } else if (canariesAreBack) {
    lot.verdict = 'passed';
  }
}

function halt(lot: Lot, reason: string): void {
  lot.verdict = 'halted';
  lot.reason = reason;
}
