import type { Database, Statement } from 'better-sqlite3';
import { LRUCache } from 'lru-cache';
import {
  CONFLICT,
  type PackedInput,
  type PackedRows,
  type PackedStatement,
  packRows,
  type Reply,
  type Request,
  type SqliteFault,
} from './protocol.ts';
import { isRewriting } from './rewrite-mark.ts';

/** Input goes in as VALUES lists of these lengths, so that each statement is prepared only a few times. */
const PART_LENGTHS = [256, 64, 16, 4, 1];

/** How long a request waits for another process's lock. It waits for an erasure's rewrite however long that takes. */
export const LOCK_WAIT_MS = 30_000;

interface Prepared {
  readonly statement: Statement<unknown[], unknown[]>;
  readonly names: readonly string[] | null;
}

/** Runs requests on one open SQLite database. */
export class Connection {
  readonly #database: Database;
  readonly #prepared = new LRUCache<string, Prepared>({ max: 1000 });

  constructor(database: Database) {
    this.#database = database;
  }

  /** Answers each request. Writes that wait together share one transaction, and so one sync. */
  answer(requests: readonly Request[], deadline = performance.now() + LOCK_WAIT_MS): Reply[] {
    for (;;) {
      const replies = this.#tryOnce(requests, deadline);
      if (replies) return replies;
    }
  }

  /** Returns null if another process holds the lock and the deadline has not passed, so that the caller tries again. */
  #tryOnce(requests: readonly Request[], deadline: number): Reply[] | null {
    const writes = requests.some(({ mode }) => mode === 'write' || mode === 'migrate');
    try {
      this.#prepare(writes ? 'begin immediate' : 'begin').statement.run();
      const replies = requests.map(({ statements }) => ({
        results: statements.map((statement) => this.execute(statement)),
      }));
      this.#prepare('commit').statement.run();
      return replies;
    } catch (error) {
      if (this.#database.inTransaction) this.#database.exec('rollback');
      const fault = faultOf(error);
      const busy = fault.code.startsWith('SQLITE_BUSY');
      if (busy && (performance.now() < deadline || isRewriting(this.#database.name))) return null;
      // Run each request separately, so that one request's error does not fail the others. After a lock timeout all
      // fail together, because each would wait for the same lock again.
      if (requests.length === 1 || busy) return requests.map(() => ({ fault }));
      return requests.flatMap((request) => this.answer([request], deadline));
    }
  }

  close(): void {
    this.#database.close();
  }

  /** Runs one statement in whatever transaction is open. */
  execute({ text, values, input, mustMatch }: PackedStatement): PackedRows {
    const rows: unknown[][] = [];
    let names: readonly string[] | null = null;
    let changes = 0;
    const length = input?.length ?? 1;
    for (let start = 0; start < length; ) {
      const count = PART_LENGTHS.find((part) => part <= length - start) ?? 1;
      const prepared = input ? this.#prepareWithInput(text, input, count) : this.#prepare(text);
      const parameters = input ? bindInput(input, start, count, values) : values;
      names = prepared.names;
      if (names) for (const row of prepared.statement.all(parameters)) rows.push(row);
      else changes += prepared.statement.run(parameters).changes;
      start += count;
    }
    if (mustMatch && changes !== length) throw Object.assign(new Error('A row has changed'), { code: CONFLICT });
    return packRows(names ?? [], rows);
  }

  #prepareWithInput(text: string, { names, selectList, varying }: PackedInput, count: number): Prepared {
    return this.#prepare(`${count} ${names} ${selectList} ${text}`, () => {
      const row = `(${varying.map(() => '?').join(', ')})`;
      return `with input (${names}) as not materialized (select ${selectList} from (values ${Array(count).fill(row).join(', ')})) ${text}`;
    });
  }

  #prepare(key: string, text: () => string = () => key): Prepared {
    let prepared = this.#prepared.get(key);
    if (!prepared) {
      const statement = this.#database.prepare<unknown[], unknown[]>(text()).safeIntegers(false);
      prepared = {
        statement,
        names: statement.reader
          ? statement
              .raw()
              .columns()
              .map(({ name }) => name)
          : null,
      };
      this.#prepared.set(key, prepared);
    }
    return prepared;
  }
}

function bindInput(
  { constants, varying }: PackedInput,
  start: number,
  count: number,
  values: readonly unknown[],
): unknown[] {
  const parameters: unknown[] = [...constants];
  for (let row = start; row < start + count; row++) {
    for (const column of varying) parameters.push(column[row]);
  }
  parameters.push(...values);
  return parameters;
}

/** An error as plain data. */
export function faultOf(error: unknown): SqliteFault {
  const { code, message } = error as Partial<SqliteFault>;
  return { code: code ?? '', message: message ?? String(error) };
}
