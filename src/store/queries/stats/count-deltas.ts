import sql from 'sql-template-tag';
import type { StoredStatus } from '../../../core/jobs/status.ts';
import { inInput } from '../../lookups.ts';
import { unlessConflict } from '../../retry-on-conflict.ts';
import { idInput, inputOf, insertInput, integer, type Statement, text } from '../../statement.ts';
import type { Store } from '../../store.ts';

interface CountDelta {
  readonly queue: string;
  readonly status: StoredStatus;
  readonly causeId: string | null;
  change: number;
}

const FOLD_ROWS = 5000;

/**
 * Sums how a transaction changes the numbers of jobs. The sums are inserted as new rows of `reprise_tallies`, because
 * updating shared rows would make writers wait for each other.
 */
export class CountDeltas {
  /** Changes are grouped by cause id, as a cause belongs to one queue. Changes without a cause are grouped by queue. */
  readonly #groups = new Map<string, Partial<Record<StoredStatus, CountDelta>>>();
  readonly #causeless = new Map<string, Partial<Record<StoredStatus, CountDelta>>>();

  add(queue: string, status: StoredStatus, causeId: string | null, change: number): void {
    const groups = causeId === null ? this.#causeless : this.#groups;
    let deltas = groups.get(causeId ?? queue);
    if (!deltas) {
      deltas = {};
      groups.set(causeId ?? queue, deltas);
    }
    deltas[status] ??= { queue, status, causeId, change: 0 };
    deltas[status].change += change;
  }

  get deltas(): CountDelta[] {
    const groups = [...this.#causeless.values(), ...this.#groups.values()];
    return groups.flatMap((deltas) => Object.values(deltas)).filter(({ change }) => change !== 0);
  }

  async statement(store: Store): Promise<Statement> {
    return this.statementFrom(await store.otherIds.take(this.deltas.length));
  }

  /** The statement that inserts the changes, with consecutive ids from `firstId`. */
  statementFrom(firstId: number): Statement {
    let nextId = firstId;
    const input = inputOf(this.deltas, {
      id: integer(() => nextId++),
      queue: text((delta) => delta.queue),
      status: text((delta) => delta.status),
      cause_id: text((delta) => delta.causeId),
      change: integer((delta) => delta.change),
    });
    return insertInput('reprise_tallies', input);
  }
}

/**
 * Replaces the rows of each queue, status and cause by one row with their sum. Returns whether more rows may be
 * waiting.
 */
export async function foldCountDeltas(store: Store): Promise<boolean> {
  const rows = await store.rows<CountDelta & { id: number }>({
    sql: sql`
      select id, queue, status, cause_id as "causeId", change from (
        select *, count(*) over (partition by queue, status, cause_id) as parts from reprise_tallies
      ) as tallies where parts > 1 limit ${FOLD_ROWS}`,
  });
  const sums = new CountDeltas();
  for (const { queue, status, causeId, change } of rows) sums.add(queue, status, causeId, change);
  const input = idInput(rows.map(({ id }) => id));
  const clear = { mustMatch: true, input, sql: sql`delete from reprise_tallies where ${inInput('id', 'id')}` };
  await unlessConflict(store.write([clear, await sums.statement(store)]));
  return rows.length === FOLD_ROWS;
}
