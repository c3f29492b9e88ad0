import { type Scope, scopeOf } from '../../../core/access/scope.ts';

/** The text of a `scope` column. Equal scopes have equal text. */
export function encodeScope(scope: Scope): string {
  return JSON.stringify(scopeOf(scope));
}

export function decodeScope(text: string): Scope {
  return JSON.parse(text);
}

/** The fields with which a user or a token shows its stored scope. */
export function showScope(text: string): { queues: string[] | null; group: string | null } {
  const { queues, group = null } = decodeScope(text);
  return { queues: queues ? [...queues] : null, group };
}
