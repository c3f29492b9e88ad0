import sql, { raw, type Sql } from 'sql-template-tag';
import { includesQueue, isScoped, type Scope } from '../../../core/access/scope.ts';
import type { Store } from '../../store.ts';

/** A scope with the queues that it matches now. SQL compares whole names, so patterns mean the same on every store. */
export interface ResolvedScope extends Scope {
  readonly names: readonly string[];
  /** Selects the names. It has one parameter, however many they are. */
  readonly selectNames: Sql;
}

/** Gives undefined, without a query, for a caller who reaches everything. */
export async function resolveScope(store: Store, scope: Scope): Promise<ResolvedScope | undefined> {
  if (!isScoped(scope)) return undefined;
  const rows = await store.rows<{ name: string }>({ sql: sql`select name from reprise_queues order by name` });
  const names = rows.map(({ name }) => name).filter((name) => includesQueue(scope, name));
  return { ...scope, names, selectNames: store.dialect.jsonTexts(sql`${JSON.stringify(names)}`) };
}

/** The condition that the queue in this column is in the scope. */
export function queueInScope(scope: ResolvedScope | undefined, column: string): Sql | undefined {
  return scope && sql`${raw(column)} in (${scope.selectNames})`;
}

/** The queues that an action with this filter can take jobs from. Undefined if that is all of them. */
export function queuesOfFilter(
  { queue, integrationId }: { readonly queue?: string; readonly integrationId?: string },
  scope?: ResolvedScope,
): readonly string[] | undefined {
  const named = queue ?? integrationId;
  return named !== undefined && includesQueue(scope ?? {}, named) ? [named] : scope?.names;
}
