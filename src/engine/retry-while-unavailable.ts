import { hasCode } from '../core/reprise-error.ts';

const LONGEST_PAUSE_MS = 1000;

/** Runs `work` again until the database is back. Only the first error of an outage is reported. */
export async function retryWhileUnavailable<Result>(
  work: () => Promise<Result>,
  report: (error: unknown) => void,
): Promise<Result> {
  for (let tries = 0; ; tries++) {
    try {
      return await work();
    } catch (error) {
      // A refused connection is retried too, because it is often temporary: a password is being changed, or a restored
      // server does not accept clients yet.
      if (!hasCode(error, 'unavailable') && !hasCode(error, 'cannot_open')) throw error;
      if (tries === 0) report(error);
      await new Promise((resolve) => setTimeout(resolve, Math.min(50 * 2 ** tries, LONGEST_PAUSE_MS)));
    }
  }
}
