import { admitToReplay, holdInReplay, withdrawFromReplay } from '../../core/dlq/decide-action.ts';
import { formatId } from '../../core/id.ts';
import type { Move } from '../../core/jobs/job-state.ts';
import {
  type CauseProgress,
  inFlightIn,
  shareCanaries,
  updateVerdict,
  waitingIn,
} from '../../core/replays/replay-ledger.ts';
import { applyMoves, moveStatements } from '../../store/queries/jobs/apply-moves.ts';
import { readBlockedInReplay } from '../../store/queries/order/replay-order.ts';
import { type Part, readHeld, readReadyQueues, readUnclaimed } from '../../store/queries/replays/replay-entries.ts';
import {
  readSendingReplays,
  type StoredReplay,
  saveReplay,
  stillRunningStatement,
} from '../../store/queries/replays/replays.ts';
import { unlessConflict } from '../../store/retry-on-conflict.ts';
import type { Store } from '../../store/store.ts';
import type { Runtime } from '../runtime.ts';
import { PatchedSlice } from './patched-slice.ts';
import { readInReplay, readToRelease } from './read-to-release.ts';
import { replayNoticeStatements } from './replay-notices.ts';

/** A replay releases its entries in slices. One slice has as many entries as its rate allows in this time. */
const SLICE_MS = 50;
const LARGEST_SLICE = 1000;
const RETURN_CHUNK = 500;

/**
 * If a slice is late by at most this much, the next one keeps its planned time. After a longer delay the replay does
 * not catch up, because that would send a burst.
 */
const SLACK_MS = 10;

/** The job changes that one step made, and the time at which this process should take the next step. */
interface FeedResult {
  readonly moves: readonly Move[];
  readonly nextAt: number;
}

/**
 * Advances each bulk replay by one step: decides which causes pass or halt, releases the next slice of entries, and
 * takes back the unsent entries of paused, halted or cancelled work.
 */
export async function feedReplays(
  runtime: Runtime,
  served: readonly string[],
  sliceMs: number = SLICE_MS,
): Promise<FeedResult> {
  const fed: FeedResult[] = [];
  for (const replay of await readSendingReplays(runtime.store)) fed.push(await feed(runtime, replay, served, sliceMs));
  return { moves: fed.flatMap(({ moves }) => moves), nextAt: Math.min(...fed.map(({ nextAt }) => nextAt)) };
}

/**
 * Takes back one chunk of entries that have not started. If the replay is paused, they wait in it again. After a halt
 * or a cancel, they become pending. Returns true if it found any.
 */
export async function returnUnsent(store: Store, { id, control, progressByCause }: StoredReplay): Promise<boolean> {
  for (const progress of progressByCause) {
    const stopped = control === 'cancelled' || progress.verdict === 'halted';
    if (stopped ? waitingIn(progress) + inFlightIn(progress) === 0 : control !== 'paused' || inFlightIn(progress) === 0)
      continue;
    const ids = [
      ...(await readUnclaimed(store, id, progress, RETURN_CHUNK)),
      ...(stopped ? await readHeld(store, id, progress, RETURN_CHUNK) : []),
    ];
    const jobs = await readInReplay(store, id, ids);
    // A snoozed entry is part-way through its attempt, and would lose its state.
    const moves = stopped
      ? jobs.map(withdrawFromReplay)
      : jobs.filter((job) => job.snoozeState === null && (job.dueAt ?? Infinity) <= store.now()).map(holdInReplay);
    // Another process may have just taken back these entries. A stopped cause may still have more, so that counts as
    // finding some.
    if (moves.length === 0 && (!stopped || ids.length === 0)) continue;
    await unlessConflict(applyMoves(store, moves));
    return true;
  }
  return false;
}

async function feed(
  runtime: Runtime,
  replay: StoredReplay,
  served: readonly string[],
  sliceMs: number,
): Promise<FeedResult> {
  const { store, events } = runtime;
  const { id, progressByCause, canary, filling, patchText } = replay;
  const now = store.now();
  const before = JSON.stringify(progressByCause);
  const haltedBefore = new Set(progressByCause.filter(({ verdict }) => verdict === 'halted'));
  // Canaries are divided among all the causes, so they are chosen only after every entry has joined the replay.
  const isReady = canary === 0 || !filling;
  if (canary > 0 && isReady) shareCanaries(progressByCause, canary);
  for (const progress of progressByCause) updateVerdict(progress);

  const maySend = replay.control === 'running' && isReady;
  const patched = patchText === null ? null : new PatchedSlice(runtime, replay, patchText);
  const ids = maySend && replay.nextAt <= now ? await chooseSlice(store, replay, served, sliceMs, patched) : [];
  const sliceStart = now - replay.nextAt <= SLACK_MS ? replay.nextAt : now;
  const nextAt = ids.length === 0 ? replay.nextAt : sliceStart + Math.ceil((ids.length * 1000) / replay.rate);
  const ended = !filling && progressByCause.every((progress) => waitingIn(progress) + inFlightIn(progress) === 0);
  const halted = progressByCause.filter((progress) => progress.verdict === 'halted' && !haltedBefore.has(progress));
  const replayId = formatId('replay', id);
  if (ids.length > 0 || ended || replay.eventIds.length > 0 || JSON.stringify(progressByCause) !== before) {
    const alongside = await replayNoticeStatements(store, replay, halted, ended);
    // If several processes try to send this slice, only the one whose save succeeds sends it.
    if (!(await saveReplay(store, replay, { nextAt, ended, alongside }))) return { moves: [], nextAt };
  }
  for (const { causeId, queue, reason } of halted) {
    events.emit('replayHalted', { replayId, queue, causeId, reason: reason ?? '' });
  }
  if (ended) events.emit('replayEnded', { replayId });

  const { moves, edits = [] } = patched?.changes(now) ?? {
    moves: (await readToRelease(store, replay, ids)).map((job) => admitToReplay(job, now, replay.actor)),
  };
  const sent =
    moves.length > 0 &&
    (await unlessConflict(store.write([stillRunningStatement(id), ...(await moveStatements(store, moves)), ...edits])));
  // A rejected entry uses none of the replay's rate, and no worker's claim follows it to prompt the next step.
  if ((await returnUnsent(store, replay)) || (await returnBlocked(store, replay)) || patched?.hasRejections)
    return { moves: sent ? moves : [], nextAt: now };
  const hasMore =
    maySend &&
    nextAt > now &&
    progressByCause.some((progress) => served.includes(progress.queue) && waitingIn(progress) > 0);
  return { moves: sent ? moves : [], nextAt: hasMore ? nextAt : Infinity };
}

/**
 * Chooses the next entries to release: canaries if any are due, and otherwise the oldest entries of the causes that
 * have passed.
 */
async function chooseSlice(
  store: Store,
  { id, progressByCause, canary, rate }: StoredReplay,
  served: readonly string[],
  sliceMs: number,
  patched: PatchedSlice | null,
): Promise<number[]> {
  const take = (part: Part, wanted: number): Promise<number[]> =>
    patched?.take(part, wanted) ?? readHeld(store, id, part, wanted);
  const queues = (await patched?.queuesAmong(served)) ?? served;
  const size = Math.min(Math.max(1, Math.floor((rate * sliceMs) / 1000)), LARGEST_SLICE);
  const waiting = progressByCause.filter((progress) => waitingIn(progress) > 0 && queues.includes(progress.queue));
  const ready = await readReadyQueues(store, id, [...new Set(waiting.map(({ queue }) => queue))]);

  const canaries: number[] = [];
  for (const progress of waiting.filter(({ queue }) => ready.includes(queue))) {
    const wanted = Math.min(canariesDue(progress), size - canaries.length);
    if (wanted > 0) canaries.push(...(await take(progress, wanted)));
  }
  if (canaries.length > 0 || patched?.hasRejections) return canaries;
  const mayGo = (progress: CauseProgress): boolean => canary === 0 || progress.verdict === 'passed';
  for (const queue of ready) {
    const own = waiting.filter((progress) => progress.queue === queue);
    // While any cause of the queue may not be sent, a slice takes its entries from only one of the causes that may.
    const part = own.every(mayGo) ? { queue } : own.find(mayGo);
    if (part) return take(part, size);
  }
  return [];
}

/** Makes some of the entries pending again that a dead letter outside the replay blocks. Returns true if it found any. */
async function returnBlocked(store: Store, { id, progressByCause }: StoredReplay): Promise<boolean> {
  const queues = new Set(progressByCause.filter((progress) => inFlightIn(progress) > 0).map(({ queue }) => queue));
  const jobs = await readInReplay(store, id, await readBlockedInReplay(store, id, [...queues], RETURN_CHUNK));
  const moves = jobs.map((job) => ({ ...withdrawFromReplay(job), isBlocked: true }));
  if (moves.length > 0) await unlessConflict(applyMoves(store, moves));
  return moves.length > 0;
}

function canariesDue({ verdict, canaries, sent }: CauseProgress): number {
  return verdict === 'undecided' ? (canaries ?? 0) - sent : 0;
}
