import { setTimeout as sleep } from 'node:timers/promises';
import type { Claimed, PullClient } from './pull-client.ts';

/** Near the queue's timeout each renewal gives less time, so the wait between renewals needs a minimum. */
const SHORTEST_WAIT_MS = 25;

/** Renews the lease of one claimed job, until `release` is called or the lease is lost. */
export class KeptLease {
  /** Why the work has to stop, or null while it may go on. */
  ending: 'lapsed' | 'discarded' | null = null;
  readonly #released = new AbortController();
  readonly #onEnding: () => void;
  #expiry: NodeJS.Timeout | undefined;

  constructor(client: PullClient, job: Claimed, onEnding: () => void) {
    this.#onEnding = onEnding;
    // After an error that will last, the lease runs out and the next claim reports the error.
    this.#keep(client, job).catch(() => {});
  }

  release(): void {
    clearTimeout(this.#expiry);
    this.#released.abort();
  }

  async #keep(client: PullClient, job: Claimed): Promise<void> {
    const { signal } = this.#released;
    for (let leftMs = job.lease_ms; !signal.aborted; ) {
      // The server may be out of reach, and will then give the job to another worker without telling this one.
      clearTimeout(this.#expiry);
      this.#expiry = setTimeout(() => this.#end('lapsed'), leftMs);
      await sleep(Math.max(SHORTEST_WAIT_MS, leftMs / 3), null, { signal });
      const { lease_ms: renewedMs, discarded } = await client.renew(job, signal);
      if (renewedMs === undefined) return this.#end('lapsed');
      if (discarded) this.#end('discarded');
      leftMs = renewedMs;
    }
  }

  #end(ending: 'lapsed' | 'discarded'): void {
    this.ending = ending;
    if (ending === 'lapsed') this.release();
    this.#onEnding();
  }
}
