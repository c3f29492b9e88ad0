import { setTimeout as sleep } from 'node:timers/promises';
import { toFailure } from '../failure.ts';
import { note } from '../terminal/output.ts';

/** The server makes each try wait for 15 seconds before it refuses, so these last about five minutes. */
const MOST_TRIES = 20;

/** What the server gives as `Retry-After`. */
const PAUSE_MS = 1000;

/** Repeats a request that the server had no memory for. Such a refusal has stored nothing, so any request is safe. */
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
