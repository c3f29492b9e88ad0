import { type Move, nextState } from '../../core/jobs/job-state.ts';
import type { ReplayMove } from '../../core/replays/replay-ledger.ts';
import { editablePayloadsOf } from '../../store/queries/dlq/editable-payloads.ts';
import { readReplay } from '../../store/queries/replays/replays.ts';
import type { Runtime } from '../runtime.ts';
import { Patcher } from './patcher.ts';

/**
 * A process may have a queue's schema without serving the queue, and then the process that sends the entries may lack
 * it. So such a process tries the replay's patch as the entries join, and leaves those that are rejected `pending`.
 */
export async function rejectOnJoining(
  runtime: Runtime,
  served: readonly string[],
  replayId: number,
  joining: Move[],
): Promise<ReplayMove[]> {
  const { store, queues } = runtime;
  const ids = joining
    .filter(({ from }) => queues.settingsOf(from.queue).schema && !served.includes(from.queue))
    .map(({ from }) => from.id);
  const patchText = ids.length > 0 && (await readReplay(store, replayId))?.patchText;
  if (!patchText) return joining;
  const patcher = new Patcher(runtime, patchText);
  const rejections = new Map<number, string | undefined>();
  for await (const entry of editablePayloadsOf(store, ids))
    rejections.set(entry.id, (await patcher.decide(entry)).rejection);
  return joining.map((move) => {
    const rejection = rejections.get(move.from.id);
    if (rejection === undefined) return move;
    return { ...move, to: { ...nextState(move.from, move.from.status), replayId }, rejection };
  });
}
