import { LONGEST_MS } from '../core/duration.ts';
import { writeAuditWithinQuota } from '../store/queries/access/audit.ts';
import { forgetTriesStatement } from '../store/queries/access/password-tries.ts';
import { toUser, type UserRow } from '../store/queries/access/users.ts';
import type { Statement } from '../store/statement.ts';
import type { Store } from '../store/store.ts';

/**
 * The most failed sign-ins that are audited for one user. Only a successful sign-in resets the count, so an attacker
 * cannot fill the audit log.
 */
const MAX_RECORDS = 20;

/** Failed sign-ins with unknown user names all share one quota. */
const UNKNOWN_USER_BUCKET = 'failed sign-ins';

/** Records a failed sign-in. What was typed is left out, as people do type their password where the name belongs. */
export function auditFailedSignIn(store: Store, user: UserRow | undefined): Promise<void> {
  const record = {
    actor: 'anonymous',
    action: 'sign_in',
    outcome: 'refused',
    count: 0,
    targets: user ? [toUser(user).id, user.name] : [],
    message: user ? 'The password is wrong.' : "The name is no user's.",
  } as const;
  return writeAuditWithinQuota(store, record, {
    bucket: user ? bucketOf(user) : UNKNOWN_USER_BUCKET,
    most: MAX_RECORDS,
    endsAt: store.now() + LONGEST_MS,
    finalNote: ` No more are recorded until ${user ? 'this' : 'a'} user signs in.`,
  });
}

/** After a sign-in, failures are recorded again. */
export function resetQuotasStatement(user: UserRow): Statement {
  return forgetTriesStatement([bucketOf(user), UNKNOWN_USER_BUCKET]);
}

function bucketOf({ id }: UserRow): string {
  return `${UNKNOWN_USER_BUCKET} of ${id}`;
}
