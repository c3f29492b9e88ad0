import { auditStatement } from '../store/queries/access/audit.ts';
import type { Statement } from '../store/statement.ts';
import type { Store } from '../store/store.ts';

/** Records an action on a user or token, under its id and its name. `message` says what changed. */
export function auditAccount(
  store: Store,
  actor: string,
  action: string,
  { id, name }: { id: string; name: string },
  message?: string,
): Promise<Statement> {
  return auditStatement(store, { actor, action, outcome: 'done', count: 0, targets: [id, name], message });
}
