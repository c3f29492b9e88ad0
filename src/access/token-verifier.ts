import { LRUCache } from 'lru-cache';
import type { Runtime } from '../engine/runtime.ts';
import { readTokenByHash, writeTokenUse } from '../store/queries/access/tokens.ts';
import type { Caller } from './caller.ts';
import { hashSecret } from './secret.ts';

/** How long another process may still accept a revoked token. */
const TRUST_MS = 1000;

/** How often a token's use is written down. */
const NOTE_USE_MS = 60_000;

/** Finds whose token a request carries, without a read or a write for each request. */
export class TokenVerifier {
  readonly #runtime: Runtime;
  readonly #recent = new LRUCache<string, Promise<Caller | null>>({ max: 1000, ttl: TRUST_MS });

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  /** Null if the token is nobody's. */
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

  /** Makes a revocation hold at once in this process. */
  forget(): void {
    this.#recent.clear();
  }

  async #lookUp(hash: string): Promise<Caller | null> {
    const { store, events } = this.#runtime;
    const stored = await readTokenByHash(store, hash);
    if (!stored) return null;
    // A database that is full must still let its operators look.
    if (store.now() - (stored.lastUsedAt ?? -Infinity) >= NOTE_USE_MS)
      await writeTokenUse(store, stored.id).catch(events.report);
    return { kind: 'token', name: stored.name, role: stored.role };
  }
}
