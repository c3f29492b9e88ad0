import sql from 'sql-template-tag';
import type { StoredStatus } from '../../core/status.ts';
import { unlessConflict } from '../retry-on-conflict.ts';
import { idInput, inputOf, insertInput, integer, type Statement, text } from '../statement.ts';
import type { Store } from '../store.ts';

interface Tally {
  readonly queue: string;
  readonly status: StoredStatus;
  change: number;
}

const FOLD_ROWS = 5000;

/** Sums a transaction's changes in count. They are appended, as updating shared rows would make writers queue up. */
export class TallySheet {
  readonly #byQueue = new Map<string, Partial<Record<StoredStatus, Tally>>>();

  add(queue: string, status: StoredStatus, change: number): void {
    let tallies = this.#byQueue.get(queue);
    if (!tallies) {
      tallies = {};
      this.#byQueue.set(queue, tallies);
    }
    tallies[status] ??= { queue, status, change: 0 };
    tallies[status].change += change;
  }

  get tallies(): Tally[] {
    return [...this.#byQueue.values()]
      .flatMap((tallies) => Object.values(tallies))
      .filter(({ change }) => change !== 0);
  }

  async statement(store: Store): Promise<Statement> {
    return this.statementFrom(await store.otherIds.take(this.tallies.length));
  }

  /** `firstId` starts a run of ids, one for each tally. */
  statementFrom(firstId: number): Statement {
    let nextId = firstId;
    const input = inputOf(this.tallies, {
      id: integer(() => nextId++),
      queue: text((tally) => tally.queue),
      status: text((tally) => tally.status),
      change: integer((tally) => tally.change),
    });
    return insertInput('reprise_tallies', input);
  }
}

/** Replaces appended changes by their sums. Returns whether more are left to fold. */
export async function foldTallies(store: Store): Promise<boolean> {
  const rows = await store.rows<Tally & { id: number }>({
    sql: sql`select id, queue, status, change from reprise_tallies order by id desc limit ${FOLD_ROWS}`,
  });
  const sheet = new TallySheet();
  for (const { queue, status, change } of rows) sheet.add(queue, status, change);
  if (sheet.tallies.length === rows.length) return false;
  const input = idInput(rows.map(({ id }) => id));
  const clear = { mustMatch: true, input, sql: sql`delete from reprise_tallies where id in (select id from input)` };
  await unlessConflict(store.write([clear, await sheet.statement(store)]));
  return rows.length === FOLD_ROWS;
}
