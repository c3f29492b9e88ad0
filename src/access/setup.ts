import type { z } from 'zod';
import type { setupSchema } from '../core/access/accounts.ts';
import { RepriseError } from '../core/reprise-error.ts';
import { readSetupCode, useSetupCodeStatement, writeSetupCode } from '../store/queries/access/setup-code.ts';
import { LOCK_USERS } from '../store/queries/access/users.ts';
import { retryOnConflict } from '../store/retry-on-conflict.ts';
import type { Store } from '../store/store.ts';
import { hashSecret, newSecret } from './secret.ts';
import { openSession, type SignedIn } from './sessions.ts';
import { planUser } from './user-changes.ts';

/**
 * The setup code expires after a day, because its link is printed and may end up in a log that many people can read.
 */
const LIFETIME_MS = 86_400_000;

/**
 * Makes a code for creating the first admin, which replaces any earlier code. Returns null if a user exists already.
 */
export async function issueSetupCode(store: Store): Promise<string | null> {
  const code = newSecret();
  return (await writeSetupCode(store, { hash: hashSecret(code), expiresAt: store.now() + LIFETIME_MS })) ? code : null;
}

/** Uses up the code: makes the first user, an admin, and signs them in. */
export function setUp(store: Store, { code, name, password }: z.output<typeof setupSchema>): Promise<SignedIn> {
  return retryOnConflict(async () => {
    const stored = await readSetupCode(store);
    if (stored?.hash !== hashSecret(code) || stored.expiresAt <= store.now()) {
      throw new RepriseError(
        'forbidden',
        'This setup link has been used or has expired. On the host, run: reprise users add NAME --role admin',
      );
    }
    const { user, statements } = await planUser(store, { name, password, role: 'admin' });
    return openSession(store, user, 'set_up', {}, [LOCK_USERS, useSetupCodeStatement(stored), ...statements]);
  });
}
