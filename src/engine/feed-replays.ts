import { admitToReplay } from '../core/decide-action.ts';
import type { Move } from '../core/job-state.ts';
import { applyMoves } from '../store/queries/apply-moves.ts';
import { readJobStates } from '../store/queries/job-states.ts';
import { paceStatement, readNextToSend, readSendingReplays, type SendingReplay } from '../store/queries/replays.ts';
import { unlessConflict } from '../store/retry-on-conflict.ts';
import type { Store } from '../store/store.ts';

/** A replay's entries go out in slices of this much time. */
const SLICE_MS = 50;
const LARGEST_SLICE = 1000;

/** A slice this late still keeps the beat. Any later and the time is lost, not made up in a burst. */
const SLACK_MS = 10;

/** What a round of feeding did, and when a replay next has entries for these queues. */
export interface Fed {
  readonly moves: readonly Move[];
  readonly nextAt: number;
}

/** Lets the next slice of each bulk replay go out, for the queues that this process serves. */
export async function feedReplays(store: Store, queues: readonly string[]): Promise<Fed> {
  const fed: Fed[] = [];
  for (const replay of await readSendingReplays(store)) fed.push(await feed(store, replay, queues));
  return { moves: fed.flatMap(({ moves }) => moves), nextAt: Math.min(...fed.map(({ nextAt }) => nextAt)) };
}

async function feed(store: Store, replay: SendingReplay, queues: readonly string[]): Promise<Fed> {
  if (!replay.holding) {
    await unlessConflict(store.write([paceStatement(replay, null)]));
    return { moves: [], nextAt: Infinity };
  }
  const now = store.now();
  if (replay.nextAt > now) return { moves: [], nextAt: replay.nextAt };

  const slice = Math.min(Math.max(1, Math.floor((replay.rate * SLICE_MS) / 1000)), LARGEST_SLICE);
  const jobs = await readJobStates(store, await readNextToSend(store, replay.id, queues, slice));
  const moves = [...jobs.values()]
    .filter((job) => job.status === 'retrying' && job.dueAt === null && job.replayId === replay.id)
    .map((job) => admitToReplay(job, now, replay.actor));
  if (moves.length === 0) return { moves, nextAt: Infinity };

  const beat = now - replay.nextAt <= SLACK_MS ? replay.nextAt : now;
  const nextAt = beat + Math.ceil((moves.length * 1000) / replay.rate);
  const sent = await unlessConflict(applyMoves(store, moves, [paceStatement(replay, nextAt)]));
  return { moves: sent ? moves : [], nextAt };
}
