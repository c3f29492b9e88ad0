import { LRUCache } from 'lru-cache';
import type { Runtime } from '../engine/runtime.ts';
import { readTokenByHash, writeTokenUse } from '../store/queries/access/tokens.ts';
import type { Caller } from './caller.ts';
import { hashSecret } from './secret.ts';

/** How long another process may still accept a revoked token. */
const CACHE_MS = 1000;

/** How often the time of a token's last use is written to the database. */
const RECORD_USE_MS = 60_000;

/** Finds the caller that a token belongs to. Results are cached briefly, so that most requests need no query. */
export class TokenVerifier {
  readonly #runtime: Runtime;
  readonly #recent = new LRUCache<string, Promise<Caller | null>>({ max: 1000, ttl: CACHE_MS });

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  /** Returns null if the token is unknown or has been revoked. */
  async verify(token: string): Promise<Caller | null> {
    const hash = hashSecret(token);
    const recent = this.#recent.get(hash);
    if (recent) return recent;
    const lookup = this.#lookUp(hash);
    this.#recent.set(hash, lookup);
    let caller: Caller | null = null;
    try {
      caller = await lookup;
      return caller;
    } finally {
      if (caller === null) this.#recent.delete(hash);
    }
  }

  /** Clears the cache, so that a revoked token is refused at once in this process. */
  forget(): void {
    this.#recent.clear();
  }

  async #lookUp(hash: string): Promise<Caller | null> {
    const { store, events } = this.#runtime;
    const stored = await readTokenByHash(store, hash);
    if (!stored) return null;
    // A failed write is only reported, so that operators can still use their tokens to read when the database is full.
    if (store.now() - (stored.lastUsedAt ?? -Infinity) >= RECORD_USE_MS)
      await writeTokenUse(store, stored.id).catch(events.report);
    return { kind: 'token', name: stored.name, role: stored.role };
  }
}
