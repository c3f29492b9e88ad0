import { setTimeout as sleep } from 'node:timers/promises';
import { toFailure } from '../failure.ts';
import { note } from '../terminal/output.ts';

/** The server holds each request for 15 seconds before it refuses it, so this many tries take about five minutes. */
const MOST_TRIES = 20;

/** What the server gives as `Retry-After`. */
const PAUSE_MS = 1000;

/**
 * Repeats a request that the server refused as `busy` because it had no memory free for the body. A refused request has
 * stored nothing, so it is always safe to repeat.
 */
export async function retryWhenBusy<Reply>(send: () => Promise<Reply>, signal: AbortSignal): Promise<Reply> {
  for (let tries = 1; ; tries++) {
    try {
      return await send();
    } catch (error) {
      if (toFailure(error).code !== 'busy' || tries === MOST_TRIES) throw error;
    }
    if (tries === 1) note('The server is busy with other uploads. Trying again.');
    await sleep(PAUSE_MS, undefined, { signal });
  }
}
