import type { Move } from '../../../core/jobs/job-state.ts';
import { concernsReplay } from '../../../core/replays/replay-ledger.ts';
import { RollupDeltas } from '../../../core/stats/rollup-deltas.ts';
import type { Statement } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { sendStatements } from '../bridges/sends.ts';
import { orderStatements } from '../order/admit-heads.ts';
import { replayEventStatement, resumeSendingStatements } from '../replays/replays.ts';
import { CountDeltas } from '../stats/count-deltas.ts';
import { activityStatements } from '../stats/rollups.ts';
import type { Change } from './change.ts';
import { entryStatements } from './move-entries.ts';
import { extrasStatements } from './move-extras.ts';
import { recordHistory } from './move-history.ts';
import { liveInsertStatement, liveUpdateStatements } from './move-live.ts';
import { deadLetterStatements, runEndStatements } from './move-notices.ts';
import { removalStatements } from './move-removals.ts';

/**
 * Applies moves, and the statements that go `alongside` them, in one transaction. If any job is no longer in the
 * state that its move was decided on, nothing is written and it rejects with `Conflict`.
 */
export async function applyMoves(
  store: Store,
  moves: readonly Move[],
  alongside: readonly Statement[] = [],
): Promise<void> {
  await store.write(await moveStatements(store, moves, alongside));
}

/** The statements of `applyMoves`. They must come before any other that locks a row which moves may also lock. */
export async function moveStatements(
  store: Store,
  moves: readonly Move[],
  alongside: readonly Statement[] = [],
): Promise<Statement[]> {
  const { before, after } = orderStatements(store.dialect, moves);
  return [...before, ...alongside, ...(await newJobMoveStatements(store, moves)), ...after];
}

/** Like `moveStatements`, for jobs that the same write adds. It takes no lock on order keys, and chooses no head. */
export async function newJobMoveStatements(store: Store, moves: readonly Move[]): Promise<Statement[]> {
  const changes = moves.filter((move): move is Change => move.to !== null);
  const { statements: history, ids } = await recordHistory(store, changes);
  const countDeltas = new CountDeltas();
  const rollupDeltas = new RollupDeltas(ids);
  moves.forEach((move) => {
    const { from, to, lastFailure } = move;
    rollupDeltas.add(move);
    const causeId = lastFailure?.failure ? ids.causeIdOf(lastFailure.failure) : from.causeId;
    if (from.status === to?.status && from.causeId === causeId) return;
    countDeltas.add(from.queue, from.status, from.causeId, -1);
    if (to) countDeltas.add(from.queue, to.status, causeId, 1);
  });
  // Every writer locks a job's live row before its entry, so two writers cannot deadlock on one job.
  return [
    ...liveUpdateStatements(store.dialect, moves),
    ...(await entryStatements(store, changes, ids)),
    liveInsertStatement(changes),
    ...extrasStatements(changes),
    ...history,
    ...(changes.length < moves.length ? await removalStatements(store, moves) : []),
    ...(changes.some(isSent) ? await sendStatements(store, changes) : []),
    ...(await runEndStatements(store, changes)),
    ...(await deadLetterStatements(store, changes, ids)),
    await countDeltas.statement(store),
    await replayEventStatement(store, moves.filter(concernsReplay)),
    ...(await activityStatements(store, rollupDeltas.lines)),
    ...resumeSendingStatements(moves),
  ];
}

function isSent({ sent }: Move): boolean {
  return sent !== undefined;
}
