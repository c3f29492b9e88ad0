import type { Role } from '../core/access/role.ts';
import type { Scope } from '../core/access/scope.ts';

/** Whoever sent a request. `sso` came in by single sign-on, and `external` was named by the host app's `authorize`. */
export interface Caller extends Scope {
  readonly kind: 'user' | 'sso' | 'token' | 'external';
  readonly name: string;
  readonly role: Role;
}

/** The caller's name in the audit log and in a job's history. */
export function actorOf({ kind, name }: Pick<Caller, 'kind' | 'name'>): string {
  return `${kind === 'token' ? 'token' : 'user'}:${name}`;
}
