import { bridgeDown, bridgeUp } from '../../core/bridges/bridge-notices.ts';
import { readBridgeStates, setErrorStatement } from '../../store/queries/bridges/bridge-states.ts';
import { notifyStatements } from '../../store/queries/notifications/notify.ts';
import { unlessConflict } from '../../store/retry-on-conflict.ts';
import type { Store } from '../../store/store.ts';

/** A process that cannot connect says so more often than this. An older error is from a process that has ended. */
const STALE_ERROR_MS = 60_000;

/** Stores why the bridge is down, and notifies the channels unless it was down already. */
export async function recordDown(store: Store, queue: string, error: string): Promise<void> {
  const state = (await readBridgeStates(store, [queue])).get(queue);
  if (!state) return;
  const notices = await notifyStatements(store, state.downSince === null ? [bridgeDown(queue, error)] : []);
  await unlessConflict(store.write([setErrorStatement(state, error, store.now()), ...notices]));
}

/**
 * Clears the bridge's error, and notifies the channels. Unless this process has only `justConnected`, it leaves an error
 * that another process still has.
 */
export async function recordUp(store: Store, queue: string, justConnected: boolean): Promise<void> {
  const state = (await readBridgeStates(store, [queue])).get(queue);
  const now = store.now();
  if (!state || state.downSince === null || (!justConnected && now - (state.errorAt ?? 0) < STALE_ERROR_MS)) return;
  const notices = await notifyStatements(store, [bridgeUp(queue, now - state.downSince)]);
  await unlessConflict(store.write([setErrorStatement(state, null, now), ...notices]));
}
