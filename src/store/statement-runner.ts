import sql from 'sql-template-tag';
import { RepriseError } from '../core/reprise-error.ts';
import type { Dialect, Driver, Mode, RunNow } from './driver.ts';
import { inputLength, type Row, type Statement } from './statement.ts';

type Results<List extends readonly Statement[]> = {
  -readonly [K in keyof List]: List[K] extends Statement<infer Result> ? Result[] : never;
};

interface JoinedWrite {
  readonly statements: readonly Statement[];
  readonly resolve: (results: unknown) => void;
}

/** Runs statements through a driver, and gives their results types. A statement whose input has no rows is not sent. */
export class StatementRunner {
  readonly dialect: Dialect;
  readonly hints: Driver['hints'];
  readonly #driver: Driver;
  /** The writes that will share a transaction. It is null except while `writeSharingTransaction` is calling `begin`. */
  #joinedWrites: JoinedWrite[] | null = null;

  constructor(driver: Driver) {
    this.#driver = driver;
    this.dialect = driver.dialect;
    this.hints = driver.hints;
  }

  now(): number {
    return this.#driver.now();
  }

  /** A lease has expired if it ends by this time. None expires while an erasure keeps its holder from renewing it. */
  leaseCutoff(): number {
    return this.#driver.isRewriting?.() ? 0 : this.now();
  }

  write<const List extends readonly Statement[]>(statements: List): Promise<Results<List>> {
    const joinedWrites = this.#joinedWrites;
    if (!joinedWrites) return this.#run('write', statements);
    return new Promise((resolve) => joinedWrites.push({ statements, resolve: resolve as JoinedWrite['resolve'] }));
  }

  /**
   * Writes the statements in one transaction together with every write that `begin` starts before it returns. That
   * saves each of those writes a round trip and a disk sync. If the transaction is rolled back, each write is tried
   * again separately, because any one of them may have caused the failure.
   */
  async writeSharingTransaction(statements: readonly Statement[], begin: () => void): Promise<void> {
    const joinedWrites: JoinedWrite[] = [];
    this.#joinedWrites = joinedWrites;
    try {
      begin();
    } finally {
      this.#joinedWrites = null;
    }
    try {
      const results = await this.write([...statements, ...joinedWrites.flatMap((joined) => joined.statements)]);
      for (const { statements: own, resolve } of joinedWrites.toReversed()) resolve(results.splice(-own.length));
    } catch (error) {
      // If the database was unavailable, the transaction may have committed, so the writes must not be repeated.
      const isFinal = error instanceof RepriseError || joinedWrites.length === 0;
      const alone = isFinal ? Promise.reject(error) : this.write(statements);
      for (const { statements: own, resolve } of joinedWrites) resolve(isFinal ? alone : this.write(own));
      await alone;
    }
  }

  read<const List extends readonly Statement[]>(statements: List): Promise<Results<List>> {
    return this.#run('read', statements);
  }

  scan<const List extends readonly Statement[]>(statements: List): Promise<Results<List>> {
    return this.#run('scan', statements);
  }

  lookUp<const List extends readonly Statement[]>(statements: List): Promise<Results<List>> {
    return this.#run('lookup', statements);
  }

  /** Changes the schema, or does other work that takes long, while no other process does. Gives the last statement's rows. */
  async migrate(statements: readonly Statement[]): Promise<unknown[]> {
    const openings = this.dialect.beforeMigration.map((opening) => ({ sql: opening }));
    return (await this.#run('migrate', [...openings, ...statements])).at(-1) ?? [];
  }

  /** A write that joins the caller's own transaction. */
  writeInside<const List extends readonly Statement[]>(
    transaction: unknown,
    statements: List,
    hintQueue?: string,
  ): Promise<Results<List>> {
    const { runInside } = this.#driver;
    if (!runInside)
      throw new RepriseError('invalid_input', 'add takes a transaction only on PostgreSQL. On SQLite, use addSync.');
    return skippingEmpty(statements, (needed) => runInside(transaction, needed, hintQueue));
  }

  /** Works inside the caller's own synchronous transaction. */
  insideNow<Result>(transaction: unknown, work: (run: RunNow) => Result): Result {
    const { runInsideNow } = this.#driver;
    if (!runInsideNow)
      throw new RepriseError('invalid_input', 'addSync needs a SQLite file. On PostgreSQL, give add the transaction.');
    return runInsideNow(transaction, (run) => work((statement) => (hasWork(statement) ? run(statement) : [])));
  }

  /** Resolves if the database answers. */
  async ping(): Promise<void> {
    await this.read([{ sql: sql`select 1 from reprise_migrations` }]);
  }

  /** The rows of one quick read. */
  async rows<Result>(statement: Statement<Result>): Promise<Result[]> {
    const [rows] = await this.read([statement]);
    return rows;
  }

  /** Waits for the writes that this process has already started to reach the database. */
  async awaitEarlierWrites(): Promise<void> {
    // Wait until the current millisecond is over. That takes 2 ms, because a timer may fire up to 1 ms early.
    await new Promise((resolve) => setTimeout(resolve, 2));
    await this.write([{ sql: sql`select 1` }]);
  }

  /** A step of upkeep that shrinks a SQLite file. Returns whether more is waiting. */
  async reclaimSpace(): Promise<boolean> {
    return (await this.#driver.reclaimSpace?.()) ?? false;
  }

  /** Removes the bytes of deleted rows from a SQLite file. Returns null, or why that was not possible. */
  async overwriteDeleted(): Promise<string | null> {
    return (await this.#driver.overwriteDeleted?.()) ?? null;
  }

  close(): Promise<void> {
    return this.#driver.close();
  }

  #run<List extends readonly Statement[]>(mode: Mode, statements: List): Promise<Results<List>> {
    return skippingEmpty(statements, (needed) => this.#driver.run(mode, needed));
  }
}

async function skippingEmpty<List extends readonly Statement[]>(
  statements: List,
  run: (needed: Statement[]) => Promise<Row[][]>,
): Promise<Results<List>> {
  const needed = statements.filter(hasWork);
  const results = needed.length === 0 ? [] : await run(needed);
  let next = 0;
  return statements.map((statement) => (hasWork(statement) ? results[next++] : [])) as Results<List>;
}

function hasWork({ input }: Statement): boolean {
  return input === undefined || inputLength(input) > 0;
}
