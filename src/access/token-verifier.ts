import { LRUCache } from 'lru-cache';
import { RepriseError } from '../core/reprise-error.ts';
import type { Runtime } from '../engine/runtime.ts';
import { decodeScope } from '../store/queries/access/stored-scope.ts';
import { readTokenByHash, writeTokenUse } from '../store/queries/access/tokens.ts';
import type { Caller } from './caller.ts';
import { hashSecret } from './secret.ts';

/** How long another process may still accept a revoked token. */
const CACHE_MS = 1000;

/** How often the time of a token's last use is written to the database. */
const RECORD_USE_MS = 60_000;

interface KnownToken {
  readonly caller: Caller;
  readonly expiresAt: number;
}

/** Finds the caller that a token belongs to. Results are cached briefly, so that most requests need no query. */
export class TokenVerifier {
  readonly #runtime: Runtime;
  readonly #recent = new LRUCache<string, Promise<KnownToken | null>>({ max: 1000, ttl: CACHE_MS });

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  /** Returns null if the token is unknown or has been revoked. Throws if it has expired. */
  async verify(token: string): Promise<Caller | null> {
    const known = await this.#find(hashSecret(token));
    if (!known) return null;
    if (known.expiresAt > this.#runtime.store.now()) return known.caller;
    const time = new Date(known.expiresAt).toISOString();
    throw new RepriseError(
      'unauthorized',
      `The token "${known.caller.name}" expired at ${time}. Ask an admin for a new one.`,
      {
        details: { accounts: true },
      },
    );
  }

  async #find(hash: string): Promise<KnownToken | null> {
    const recent = this.#recent.get(hash);
    if (recent) return recent;
    const lookup = this.#lookUp(hash);
    this.#recent.set(hash, lookup);
    let known: KnownToken | null = null;
    try {
      known = await lookup;
      return known;
    } finally {
      if (known === null) this.#recent.delete(hash);
    }
  }

  /** Clears the cache, so that a revoked token is refused at once in this process. */
  forget(): void {
    this.#recent.clear();
  }

  async #lookUp(hash: string): Promise<KnownToken | null> {
    const { store, events } = this.#runtime;
    const stored = await readTokenByHash(store, hash);
    if (!stored) return null;
    const expiresAt = stored.expiresAt ?? Infinity;
    // A failed write is only reported, so that operators can still use their tokens to read when the database is full.
    if (expiresAt > store.now() && store.now() - (stored.lastUsedAt ?? -Infinity) >= RECORD_USE_MS)
      await writeTokenUse(store, stored.id).catch(events.report);
    return { caller: { kind: 'token', name: stored.name, role: stored.role, ...decodeScope(stored.scope) }, expiresAt };
  }
}
