import { type NewUser, newUserSchema, type User, type UserChange, userChangeSchema } from '../core/access/accounts.ts';
import { describeScope, isScoped, scopeOf } from '../core/access/scope.ts';
import { type List, wholeList } from '../core/list.ts';
import { nameSchema } from '../core/name.ts';
import { RepriseError } from '../core/reprise-error.ts';
import { validate } from '../core/validate.ts';
import { Acting } from '../dlq/acting.ts';
import { decodeScope } from '../store/queries/access/stored-scope.ts';
import {
  deleteUserStatements,
  LOCK_USERS,
  readUser,
  readUsers,
  toUser,
  type UserRow,
  updateUserStatement,
} from '../store/queries/access/users.ts';
import { retryOnConflict, unlessConflict } from '../store/retry-on-conflict.ts';
import type { Statement } from '../store/statement.ts';
import { accountScope, describeAccess } from './account-scope.ts';
import { auditAccount } from './audit-account.ts';
import { hashPassword } from './password.ts';
import { afterNewPassword, planUser } from './user-changes.ts';

/** The people who sign in. Each change is audited in the transaction that performs it. */
export class Users extends Acting {
  /** Every user, by name. */
  async list(): Promise<List<User>> {
    return wholeList((await readUsers(this.store)).map(toUser));
  }

  /** One user, or null if there is none. */
  async get(idOrName: string): Promise<User | null> {
    const user = await readUser(this.store, validate(nameSchema, idOrName, 'user'));
    return user ? toUser(user) : null;
  }

  /** Adds a user. No two names differ only by case, and a password has at least 12 characters. */
  create(request: NewUser): Promise<User> {
    return this.perform(async () => {
      const { user, statements } = await planUser(this.store, validate(newUserSchema, request, 'user'));
      if (await unlessConflict(this.#write('create_user', user, statements, describeAccess(toUser(user)))))
        return toUser(user);
      throw new RepriseError('name_taken', `There is already a user "${user.name}".`);
    });
  }

  /** Changes a user's role, scope or password. A new password ends the user's sessions, and lifts a sign-in block. */
  update(idOrName: string, change: UserChange): Promise<User> {
    return this.#change(idOrName, async (user) => {
      const given = validate(userChangeSchema, change, 'change');
      if (Object.values(given).every((value) => value === undefined))
        throw new RepriseError('invalid_input', 'Give a role, a password, queues or a group.');
      const before = decodeScope(user.scope);
      const { role, password, queues = before.queues, group = before.group } = given;
      const scope = accountScope(role ?? user.role, scopeOf({ queues, group }));
      const changed = { ...user, role: role ?? user.role, scope };
      const guard = managesAccounts(changed) ? [] : await this.#keepAnAdmin(user);
      const passwordHash = password && (await hashPassword(password));
      const statements = [
        updateUserStatement(user, { role, scope, passwordHash }),
        ...(password ? afterNewPassword(user) : []),
      ];
      const changes = [
        role && `Role: ${user.role} to ${role}.`,
        scope !== user.scope && `Scope: ${describeScope(decodeScope(scope))}.`,
        password && 'New password.',
      ];
      await this.#write('update_user', user, [...guard, ...statements], changes.filter(Boolean).join(' '));
      return changed;
    });
  }

  /** Deletes a user, and ends the user's sessions. Gives the user as they were. */
  remove(idOrName: string): Promise<User> {
    return this.#change(idOrName, async (user) => {
      await this.#write('remove_user', user, [...(await this.#keepAnAdmin(user)), ...deleteUserStatements(user)]);
      return user;
    });
  }

  #change(idOrName: string, apply: (user: UserRow) => Promise<UserRow>): Promise<User> {
    return this.perform(() =>
      retryOnConflict(async () => {
        const user = await readUser(this.store, validate(nameSchema, idOrName, 'user'));
        if (!user) throw new RepriseError('not_found', `There is no user "${idOrName}".`);
        return toUser(await apply(user));
      }),
    );
  }

  /**
   * Throws if this user is the last admin with no scope. Otherwise it returns statements that make the write fail with a `Conflict`
   * if the other admin is removed or demoted in the meantime.
   */
  async #keepAnAdmin(leaving: UserRow): Promise<Statement[]> {
    if (!managesAccounts(leaving)) return [];
    const other = (await readUsers(this.store)).find((user) => managesAccounts(user) && user.id !== leaving.id);
    if (other) return [updateUserStatement(other, {})];
    throw new RepriseError('last_admin', `"${leaving.name}" is the last admin. Make another user an admin first.`);
  }

  async #write(action: string, user: UserRow, statements: readonly Statement[], message?: string): Promise<void> {
    const audit = await auditAccount(this.store, this.actor, action, toUser(user), message);
    await this.store.write([LOCK_USERS, ...statements, audit]);
  }
}

function managesAccounts({ role, scope }: UserRow): boolean {
  return role === 'admin' && !isScoped(decodeScope(scope));
}
