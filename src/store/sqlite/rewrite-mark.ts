import { statSync, writeFileSync } from 'node:fs';

// A rewrite holds the write lock for a time that grows with the file, and nobody can renew a lease meanwhile. The process
// that rewrites says so in an empty file beside the database, since nothing can be written to the database itself.

/** How often the mark is renewed. A rewrite that takes less time than this leaves none. */
const RENEW_MS = 1000;
/** How long the mark counts after its last renewal. Workers have this time to catch up, also if the process was killed. */
const VALID_MS = 30_000;

const markOf = (databasePath: string): string => `${databasePath}-rewrite`;

/** Keeps the mark valid until the rewrite ends. */
export async function whileMarked<Result>(databasePath: string, rewrite: Promise<Result>): Promise<Result> {
  const renewal = setInterval(() => {
    try {
      writeFileSync(markOf(databasePath), '');
    } catch {
      // A disk that has no room for the mark stops the rewrite too, and that is reported.
    }
  }, RENEW_MS);
  return rewrite.finally(() => clearInterval(renewal));
}

/** Whether any process is rewriting the file, or has only just finished. */
export function isRewriting(databasePath: string): boolean {
  const mark = statSync(markOf(databasePath), { throwIfNoEntry: false });
  return mark !== undefined && Math.abs(Date.now() - mark.mtimeMs) < VALID_MS;
}
