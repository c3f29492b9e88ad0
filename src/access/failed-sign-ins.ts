import { LONGEST_MS } from '../core/duration.ts';
import { writeAuditWithinQuota } from '../store/queries/access/audit.ts';
import { forgetTriesStatement } from '../store/queries/access/password-tries.ts';
import { toUser, type UserRow } from '../store/queries/access/users.ts';
import type { Statement } from '../store/statement.ts';
import type { Store } from '../store/store.ts';

/** Only a sign-in earns more, so a stranger cannot fill the audit log, however long they try. */
const MOST_RECORDS = 20;

/** All the names that are nobody's share one ration. */
const NOBODYS_BUCKET = 'failed sign-ins';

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
    bucket: user ? bucketOf(user) : NOBODYS_BUCKET,
    most: MOST_RECORDS,
    endsAt: store.now() + LONGEST_MS,
    lastWords: ` No more are recorded until ${user ? 'this' : 'a'} user signs in.`,
  });
}

/** After a sign-in, failures are recorded again. */
export function resetQuotasStatement(user: UserRow): Statement {
  return forgetTriesStatement([bucketOf(user), NOBODYS_BUCKET]);
}

function bucketOf({ id }: UserRow): string {
  return `${NOBODYS_BUCKET} of ${id}`;
}
