import { foldName } from '../core/access/accounts.ts';
import { RepriseError } from '../core/reprise-error.ts';
import { countTry, forgetTriesStatement, uncountTryStatement } from '../store/queries/access/password-tries.ts';
import type { Statement } from '../store/statement.ts';
import type { Store } from '../store/store.ts';
import { hashSecret } from './secret.ts';

const MAX_TRIES = 10;
const WINDOW_MS = 15 * 60_000;

/**
 * Where a password try comes from: an unknown browser, a browser in which the user has signed in before, or a current
 * session. Each has its own count, so that an attacker cannot lock the user out of a known browser.
 */
const SOURCES = ['stranger', 'device', 'session'] as const;
type Source = (typeof SOURCES)[number];

/**
 * Counts one password try for a name, whether or not the name exists, and throws if there have been too many. Call it
 * before checking the password, so that concurrent tries are all counted. It returns a statement that removes the try
 * from the count, to be run if the password is right.
 */
export async function takeTry(store: Store, name: string, source: Source): Promise<Statement> {
  const bucket = bucketOf(name, source);
  const { tries, endsAt } = await countTry(store, bucket, WINDOW_MS);
  if (tries <= MAX_TRIES) return uncountTryStatement(bucket);
  const seconds = Math.max(1, Math.ceil((endsAt - store.now()) / 1000));
  throw new RepriseError('too_many_tries', `Too many wrong passwords. Try again in ${Math.ceil(seconds / 60)} min.`, {
    details: { wait: seconds },
  });
}

/** Resets all the counts of password tries for a name. */
export function resetTriesStatement(name: string): Statement {
  return forgetTriesStatement(SOURCES.map((source) => bucketOf(name, source)));
}

/** The name is stored only as a hash, because people sometimes type their password into the name field. */
function bucketOf(name: string, source: Source): string {
  return hashSecret(`${source} ${foldName(name)}`);
}
