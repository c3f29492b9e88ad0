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

/** Sums a transaction's changes in count. They are appended, as updating shared rows would make writers queue up. */
export class CountDeltas {
  /** By the cause, which belongs to one queue, or else by the queue. */
  readonly #groups = new Map<string, Partial<Record<StoredStatus, CountDelta>>>();
  readonly #causeless = new Map<string, Partial<Record<StoredStatus, CountDelta>>>();

  add(queue: string, status: StoredStatus, causeId: string | null, change: number): void {
    const groups = causeId === null ? this.#causeless : this.#groups;
    let tallies = groups.get(causeId ?? queue);
    if (!tallies) {
      tallies = {};
      groups.set(causeId ?? queue, tallies);
    }
    tallies[status] ??= { queue, status, causeId, change: 0 };
    tallies[status].change += change;
  }

  get tallies(): CountDelta[] {
    const groups = [...this.#causeless.values(), ...this.#groups.values()];
    return groups.flatMap((tallies) => Object.values(tallies)).filter(({ change }) => change !== 0);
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
      cause_id: text((tally) => tally.causeId),
      change: integer((tally) => tally.change),
    });
    return insertInput('reprise_tallies', input);
  }
}

/** Replaces appended changes by their sums. Returns whether more are left to fold. */
export async function foldCountDeltas(store: Store): Promise<boolean> {
  const rows = await store.rows<CountDelta & { id: number }>({
    sql: sql`
      select id, queue, status, cause_id as "causeId", change from (
        select *, count(*) over (partition by queue, status, cause_id) as parts from reprise_tallies
      ) as tallies where parts > 1 limit ${FOLD_ROWS}`,
  });
  const sheet = new CountDeltas();
  for (const { queue, status, causeId, change } of rows) sheet.add(queue, status, causeId, change);
  const input = idInput(rows.map(({ id }) => id));
  const clear = { mustMatch: true, input, sql: sql`delete from reprise_tallies where ${inInput('id', 'id')}` };
  await unlessConflict(store.write([clear, await sheet.statement(store)]));
  return rows.length === FOLD_ROWS;
}
