import type { Runtime } from '../engine/runtime.ts';
import { writeAudit } from '../store/queries/access/audit.ts';
import { hasRecentRead, type PayloadRead, READ_ACTION } from '../store/queries/access/payload-reads.ts';
import type { Store } from '../store/store.ts';

/** The panel asks again every few seconds. The same read by the same actor is recorded once in this time. */
const REPEAT_MS = 15 * 60_000;

/** The records that are being written. A page asks for a job and for its payload at the same moment. */
const pendingByStore = new WeakMap<Store, Map<string, Promise<void>>>();

/** Records a read. A failed write is only reported, so that operators can still investigate when the disk is full. */
export function recordPayloadRead({ store, events }: Runtime, read: PayloadRead): Promise<void> {
  const pending = pendingByStore.get(store) ?? new Map<string, Promise<void>>();
  pendingByStore.set(store, pending);
  const key = JSON.stringify([read.actor, read.message, read.targets]);
  const writing =
    pending.get(key) ??
    writeUnlessRepeated(store, read)
      .catch(events.report)
      .finally(() => pending.delete(key));
  pending.set(key, writing);
  return writing;
}

async function writeUnlessRepeated(store: Store, read: PayloadRead): Promise<void> {
  if (await hasRecentRead(store, read, store.now() - REPEAT_MS)) return;
  await writeAudit(store, { ...read, action: READ_ACTION, outcome: 'done' });
}
