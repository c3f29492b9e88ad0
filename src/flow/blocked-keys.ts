import { formatId } from '../core/id.ts';
import type { List } from '../core/list.ts';
import type { BlockedKey } from '../core/order/blocked-key-view.ts';
import { readBlockedKeys } from '../store/queries/order/key-standing.ts';
import type { Store } from '../store/store.ts';

export async function listBlockedKeys(store: Store, queue: string): Promise<List<BlockedKey>> {
  const { rows, total } = await readBlockedKeys(store, queue);
  return { items: rows.map(({ deadLetter, ...key }) => ({ ...key, blockedBy: formatId('job', deadLetter) })), total };
}
