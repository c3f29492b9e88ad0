import type { User } from '../core/access/accounts.ts';
import type { Role } from '../core/access/role.ts';
import { describeScope, isScoped, type Scope, scopeOf } from '../core/access/scope.ts';
import { RepriseError } from '../core/reprise-error.ts';
import { encodeScope } from '../store/queries/access/stored-scope.ts';

/** Checks that a scope suits the role of a user or token, and returns the text to store. */
export function accountScope(role: Role, scope: Scope): string {
  if (scope.group === undefined || role === 'viewer' || role === 'operator') return encodeScope(scope);
  throw new RepriseError(
    'invalid_input',
    `A group allows only reading and replaying its entries, so it goes with the role viewer or operator, not ${role}.`,
  );
}

/** An account's role and scope, for the audit log. */
export function describeAccess(account: Pick<User, 'role' | 'queues' | 'group'>): string {
  const scope = scopeOf(account);
  return `Role: ${account.role}.${isScoped(scope) ? ` Scope: ${describeScope(scope)}.` : ''}`;
}
