import { BULK_TAKES } from '../../core/dlq/bulk-actions.ts';
import { formatId } from '../../core/id.ts';
import { AUTO_ACTOR } from '../../core/replays/auto-replay.ts';
import { auditStatement } from '../../store/queries/access/audit.ts';
import {
  NEXT_BULK_ID,
  overlappingAction,
  recordBulkStatements,
  UNAPPLIED_CHUNKS,
} from '../../store/queries/dlq/bulk-actions.ts';
import { readQueues } from '../../store/queries/queues/queues.ts';
import {
  entriesToReplay,
  readCheckTimes,
  startTryStatement,
  writeCheckTime,
} from '../../store/queries/replays/auto-replays.ts';
import { createReplayStatement } from '../../store/queries/replays/replays.ts';
import { unlessConflict } from '../../store/retry-on-conflict.ts';
import type { Store } from '../../store/store.ts';
import type { Runtime } from '../runtime.ts';
import { type PlannedTry, planAutoReplays } from './plan-auto-replays.ts';

/** The entries that join the replay in one transaction. It is small enough for a Cloudflare invocation. */
const CHUNK = 500;

/** The wait before looking again, after another bulk action got in the way. */
const RETRY_MS = 1000;

/**
 * Starts the automatic replays that are due in the served queues, and returns when the next may be. `apply` applies a
 * bulk action that has been recorded. If no served queue has `autoReplay`, this makes no query.
 */
export async function startAutoReplays(
  { store, queues }: Runtime,
  served: readonly string[],
  apply: (actionId: number) => Promise<unknown>,
): Promise<number> {
  const names = served.filter((queue) => queues.settingsOf(queue).autoReplay);
  if (names.length === 0) return Infinity;
  let nextAt = Infinity;
  for (const [queue, checkAt] of await readCheckTimes(store, names)) {
    const afterMs = (await queues.definitionOf(queue)).autoReplay?.afterMs ?? 0;
    // A stored time is never further away than `after`, unless that has been shortened or the clock was set back.
    const isEarly = checkAt > store.now() && checkAt <= store.now() + afterMs;
    nextAt = Math.min(nextAt, isEarly ? checkAt : await checkQueue(store, queue, afterMs, apply));
  }
  return nextAt;
}

async function checkQueue(
  store: Store,
  queue: string,
  afterMs: number,
  apply: (actionId: number) => Promise<unknown>,
): Promise<number> {
  const now = store.now();
  // A dead letter that arrives from now on is not due before this time, so no process needs to look earlier.
  let checkAt = now + afterMs;
  const [stored] = await readQueues(store, [queue]);
  const tries = stored && (await planAutoReplays(store, stored));
  if (!tries) return checkAt;
  for (const planned of tries) {
    const actionId = planned.at <= now ? await record(store, planned) : null;
    if (actionId !== null) await apply(actionId);
    else checkAt = Math.min(checkAt, planned.at <= now ? now + RETRY_MS : planned.at);
  }
  await writeCheckTime(store, queue, checkAt);
  return tries.length > 0 ? checkAt : Infinity;
}

/** Records the replay as a bulk action, and returns the action's id. Null if it cannot start now. */
async function record(store: Store, { cause, scope, policy, halts }: PlannedTry): Promise<number | null> {
  const [[state], unapplied, items] = await store.scan([NEXT_BULK_ID, UNAPPLIED_CHUNKS, entriesToReplay(scope, cause)]);
  if (!state || items.length === 0 || overlappingAction(unapplied, items) !== undefined) return null;
  const [replayId, auditId] = [await store.otherIds.take(), await store.otherIds.take()];
  const filter = { queue: scope.queue, causeId: cause.causeId, reason: 'exhausted' } as const;
  const action = { kind: 'replayInBulk', replayId, automatic: true } as const;
  const [actor, { rate, canary }] = [AUTO_ACTOR, policy];
  const audit = await auditStatement(store, {
    id: auditId,
    actor,
    action: 'replay_matching',
    outcome: 'done',
    count: items.length,
    filter,
    targets: [formatId('replay', replayId)],
  });
  const plan = { action, actor, auditId, statuses: BULK_TAKES.replay };
  const written = store.write([
    ...recordBulkStatements(store, state.nextId, plan, items, CHUNK),
    createReplayStatement(store, replayId, { actor, rate, canary, filter, patchText: null }),
    audit,
    startTryStatement(cause, replayId, halts),
  ]);
  return (await unlessConflict(written)) ? state.nextId : null;
}
