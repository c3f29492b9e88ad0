import { LIMITS } from '../../../../src/core/limits.ts';
import type { Entry } from '../../api/endpoints.ts';
import { useRead } from '../../api/use-read.ts';
import type { Queue } from '../queues/policy-words.ts';
import type { Replay } from '../replays/progress.tsx';
import { useFrozen } from './use-frozen.ts';

/** A paused bulk replay, and how many entries it has left to send. */
export type PausedReplay = Pick<Replay, 'id' | 'left'>;

/** The queues and replays that an operator has paused. Their entries are not retried until they are resumed. */
export interface Pauses {
  /** The paused replays. This list does not change while the page is frozen, because it is shown above the table. */
  replays: PausedReplay[];
  /** The queues whose bridge is down. This list is frozen too. */
  bridgesDown: Queue[];
  /** How many of the entries that are waiting to retry are in a paused queue or replay. */
  waiting: number;
  /** Says whether a waiting entry is in a paused replay, in a paused queue, or in neither. */
  of: (entry: Pick<Entry, 'status' | 'running' | 'queue' | 'replay_id'>) => 'queue' | 'replay' | undefined;
}

/** The pauses in one queue, or in all. */
export function usePauses(queue: string | undefined, every: number | false, frozen: boolean): Pauses {
  const isChosen = (name: string): boolean => queue === undefined || name === queue;
  const listed = useRead('GET /admin/queues', { every });
  const allQueues = listed.data?.items ?? [];
  const frozenQueues = useFrozen(listed, { frozen, input: queue })?.items ?? [];
  const queues = allQueues.filter(({ name, paused }) => paused && isChosen(name));
  const isPaused = (name: string): boolean => queues.some((paused) => paused.name === name);

  const open = useRead('GET /admin/replays', { input: { open: true, limit: LIMITS.pageSize }, every });
  const frozenOpen = useFrozen(open, { frozen, input: queue });
  const replays = pausedReplays(open.data?.items, isChosen);
  const inOtherQueues = pausedReplays(open.data?.items, (name) => isChosen(name) && !isPaused(name));
  return {
    replays: pausedReplays(frozenOpen?.items, isChosen),
    bridgesDown: frozenQueues.filter(({ name, bridge }) => isChosen(name) && bridge?.down_since),
    waiting: sum([...queues.map(({ counts }) => counts.waiting_to_retry), ...inOtherQueues.map(({ left }) => left)]),
    of(entry) {
      if (entry.status !== 'retrying' || entry.running) return undefined;
      if (replays.some(({ id }) => id === entry.replay_id)) return 'replay';
      return isPaused(entry.queue) ? 'queue' : undefined;
    },
  };
}

function pausedReplays(replays: readonly Replay[] = [], takesQueue: (name: string) => boolean): PausedReplay[] {
  return replays
    .filter(({ status }) => status === 'paused')
    .map(({ id, causes }) => ({ id, left: sum(causes.map(({ queue, left }) => (takesQueue(queue) ? left : 0))) }))
    .filter(({ left }) => left > 0);
}

function sum(counts: readonly number[]): number {
  return counts.reduce((total, count) => total + count, 0);
}
