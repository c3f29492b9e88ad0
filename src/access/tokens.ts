import { createHash, randomBytes } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { insertFirstToken, readToken, type StoredToken } from '../store/queries/tokens.ts';
import type { Store } from '../store/store.ts';

/** API tokens. Only their hashes are stored. */
export class Tokens {
  readonly #store: Store;
  /** Spares a read on each request. */
  readonly #recent = new LRUCache<string, StoredToken>({ max: 1000, ttl: 1000 });

  constructor(store: Store) {
    this.#store = store;
  }

  /** Makes the installation's first admin token. Gives null ever after. */
  async createFirst(): Promise<string | null> {
    const token = `rpt_${randomBytes(24).toString('hex')}`;
    return (await insertFirstToken(this.#store, { name: 'admin', role: 'admin' }, hashToken(token))) ? token : null;
  }

  /** Whose token this is, or null if it is nobody's. */
  async verify(token: string): Promise<StoredToken | null> {
    const hash = hashToken(token);
    const recent = this.#recent.get(hash);
    if (recent) return recent;
    const stored = await readToken(this.#store, hash);
    if (stored) this.#recent.set(hash, stored);
    return stored;
  }
}

/** A token is long and random, so a quick hash is enough. Comparing hashes also gives nothing away by its timing. */
export function hashToken(token: string): string {
  return createHash('sha256').update(token).digest('hex');
}
