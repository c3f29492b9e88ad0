import sql from 'sql-template-tag';
import { deleteInput } from '../../delete-input.ts';
import { insertNew, queueInput, type Statement } from '../../statement.ts';
import type { Store } from '../../store.ts';

/** The queues that are known to be overdue. */
export async function readOverdue(store: Store): Promise<Set<string>> {
  const rows = await store.rows<{ queue: string }>({ sql: sql`select queue from reprise_overdue` });
  return new Set(rows.map(({ queue }) => queue));
}

/** It is a `Conflict` if another process has found one of the `late` queues first. */
export function overdueStatements(store: Store, late: readonly string[], caughtUp: readonly string[]): Statement[] {
  return [
    insertNew('reprise_overdue', queueInput(late)),
    deleteInput(store.dialect, 'reprise_overdue', queueInput(caughtUp)),
  ];
}
