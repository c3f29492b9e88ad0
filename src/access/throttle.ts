import { foldName } from '../core/access/accounts.ts';
import { RepriseError } from '../core/reprise-error.ts';
import { countTry, forgetTriesStatement, uncountTryStatement } from '../store/queries/access/password-tries.ts';
import type { Statement } from '../store/statement.ts';
import type { Store } from '../store/store.ts';
import { hashSecret } from './secret.ts';

const MOST_TRIES = 10;
const WINDOW_MS = 15 * 60_000;

/** Tries are counted apart for each, so that a stranger cannot use up those of a browser that the user has used. */
const SOURCES = ['stranger', 'device', 'session'] as const;
type Source = (typeof SOURCES)[number];

/**
 * Counts a try at a name's password, whether or not the name exists, and throws if there have been too many. It comes
 * before the check, so that tries made at once all count. Gives the statement that takes a right one off again.
 */
export async function takeTry(store: Store, name: string, source: Source): Promise<Statement> {
  const bucket = bucketOf(name, source);
  const { tries, endsAt } = await countTry(store, bucket, WINDOW_MS);
  if (tries <= MOST_TRIES) return uncountTryStatement(bucket);
  const seconds = Math.max(1, Math.ceil((endsAt - store.now()) / 1000));
  throw new RepriseError('too_many_tries', `Too many wrong passwords. Try again in ${Math.ceil(seconds / 60)} min.`, {
    details: { wait: seconds },
  });
}

/** Gives a name all its tries back. */
export function resetTriesStatement(name: string): Statement {
  return forgetTriesStatement(SOURCES.map((source) => bucketOf(name, source)));
}

/** Hashed, as people do type their password where the name belongs. */
function bucketOf(name: string, source: Source): string {
  return hashSecret(`${source} ${foldName(name)}`);
}
