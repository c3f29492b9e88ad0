import { RepriseError } from '../core/reprise-error.ts';
import { Conflict } from './driver.ts';

const MOST_ROUNDS = 200;

/** Runs `round`, which reads, decides and writes. It runs again each time its write fails with a `Conflict`. */
export async function retryOnConflict<Result>(round: (isRepeat: boolean) => Promise<Result>): Promise<Result> {
  for (let count = 0; count < MOST_ROUNDS; count++) {
    try {
      return await round(count > 0);
    } catch (error) {
      if (!(error instanceof Conflict)) throw error;
    }
  }
  throw new RepriseError('unavailable', 'The jobs kept changing while Reprise tried to write to them. Try again.');
}

/**
 * Returns false if the write fails with a `Conflict`. Use it where a conflict means that another process has done the
 * work.
 */
export async function unlessConflict(write: Promise<unknown>): Promise<boolean> {
  try {
    await write;
    return true;
  } catch (error) {
    if (error instanceof Conflict) return false;
    throw error;
  }
}
