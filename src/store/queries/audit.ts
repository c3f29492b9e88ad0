import sql from 'sql-template-tag';
import { formatId } from '../../core/id.ts';
import type { AuditItem, List } from '../../core/views.ts';
import type { Statement } from '../statement.ts';
import type { Store } from '../store.ts';

/** An operator action, as it is to be recorded. */
export interface AuditRecord extends Pick<AuditItem, 'actor' | 'action' | 'outcome' | 'count'> {
  readonly filter?: object;
  readonly targets?: readonly string[];
  readonly message?: string;
}

/** The statement that records an action. It belongs in the transaction that performs the action. */
export async function auditStatement(store: Store, record: AuditRecord): Promise<Statement> {
  const { actor, action, outcome, count, filter, targets = [], message = null } = record;
  return {
    sql: sql`
      insert into reprise_audit (id, at, actor, action, outcome, count, filter, targets, message)
      values (${await store.otherIds.take()}, ${store.now()}, ${actor}, ${action}, ${outcome}, ${count},
        ${filter ? JSON.stringify(filter) : null}, ${JSON.stringify(targets)}, ${message})`,
  };
}

/** Records a call that changed nothing. */
export async function writeAudit(store: Store, record: AuditRecord): Promise<void> {
  await store.write([await auditStatement(store, record)]);
}

interface AuditRow extends Omit<AuditItem, 'id' | 'at' | 'filter' | 'targets'> {
  id: number;
  at: number;
  filter: string | null;
  targets: string;
}

/** The latest records first. */
export async function readAudit(store: Store, limit: number, offset: number): Promise<List<AuditItem>> {
  const page: Statement<AuditRow> = {
    sql: sql`
      select id, at, actor, action, outcome, count, filter, targets, message from reprise_audit
      order by at desc, id desc limit ${limit} offset ${offset}`,
  };
  const count: Statement<{ total: number }> = { sql: sql`select count(*) as total from reprise_audit` };
  const [rows, [counted]] = await store.scan([page, count]);
  const items = rows.map((row) => ({
    ...row,
    id: formatId('audit', row.id),
    at: new Date(row.at),
    filter: JSON.parse(row.filter ?? 'null'),
    targets: JSON.parse(row.targets),
  }));
  return { items, total: counted?.total ?? 0 };
}
