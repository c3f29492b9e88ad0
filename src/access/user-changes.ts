import type { z } from 'zod';
import type { newUserSchema } from '../core/access/accounts.ts';
import { endSessionsStatement } from '../store/queries/access/cookies.ts';
import { DELETE_SETUP_CODE } from '../store/queries/access/setup-code.ts';
import { insertUserStatement, type UserRow } from '../store/queries/access/users.ts';
import type { Statement } from '../store/statement.ts';
import type { Store } from '../store/store.ts';
import { accountScope } from './account-scope.ts';
import { hashPassword } from './password.ts';
import { resetTriesStatement } from './throttle.ts';

/**
 * Returns a new user and the statements that store it. Writing the statements throws a `Conflict` if the name is taken.
 */
export async function planUser(
  store: Store,
  { name, role, password, queues, group }: z.output<typeof newUserSchema>,
): Promise<{ user: UserRow; statements: Statement[] }> {
  const scope = accountScope(role, { queues, group });
  const passwordHash = await hashPassword(password);
  const user = {
    id: await store.otherIds.take(),
    name,
    role,
    scope,
    passwordHash,
    createdAt: store.now(),
    lastSignInAt: null,
  };
  return { user, statements: [insertUserStatement(user), DELETE_SETUP_CODE, resetTriesStatement(name)] };
}

/**
 * The statements that go with a change of password: they end the user's sessions and reset the count of wrong
 * passwords.
 */
export function afterNewPassword({ id, name }: UserRow): Statement[] {
  return [endSessionsStatement(id), resetTriesStatement(name)];
}
