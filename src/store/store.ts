import sql from 'sql-template-tag';
import type { Failure } from '../core/failure.ts';
import type { Dialect, Driver, Mode } from './driver.ts';
import { IdAllocator } from './id-allocator.ts';
import { inputLength, type Statement } from './statement.ts';

type Results<List extends readonly Statement[]> = {
  -readonly [K in keyof List]: List[K] extends Statement<infer Result> ? Result[] : never;
};

/** A database as the queries use it: a driver with typed results, and the ids that this process hands out. */
export class Store {
  readonly dialect: Dialect;
  readonly jobIds: IdAllocator = new IdAllocator(this, 'jobs');
  /** Roughly counts the entries ever made, which decides where their search keys go. */
  readonly entryNumbers: IdAllocator = new IdAllocator(this, 'entries');
  /** The ids of everything else: errors, replays, audit records and tokens. */
  readonly otherIds: IdAllocator = new IdAllocator(this, 'other');
  /** The row that this process keeps each failure in. */
  readonly failureIds: WeakMap<Failure, number> = new WeakMap();
  readonly #driver: Driver;

  constructor(driver: Driver) {
    this.#driver = driver;
    this.dialect = driver.dialect;
  }

  now(): number {
    return this.#driver.now();
  }

  write<const List extends readonly Statement[]>(statements: List): Promise<Results<List>> {
    return this.#run('write', statements);
  }

  read<const List extends readonly Statement[]>(statements: List): Promise<Results<List>> {
    return this.#run('read', statements);
  }

  scan<const List extends readonly Statement[]>(statements: List): Promise<Results<List>> {
    return this.#run('scan', statements);
  }

  /** The rows of one quick read. */
  async rows<Result>(statement: Statement<Result>): Promise<Result[]> {
    const [rows] = await this.read([statement]);
    return rows;
  }

  /** Lets the writes that this process has decided on up to now reach the database. */
  async awaitEarlierWrites(): Promise<void> {
    // The present lasts to the end of its millisecond, and a timer may fire up to one early.
    await new Promise((resolve) => setTimeout(resolve, 2));
    await this.write([{ sql: sql`select 1` }]);
  }

  close(): Promise<void> {
    return this.#driver.close();
  }

  async #run<List extends readonly Statement[]>(mode: Mode, statements: List): Promise<Results<List>> {
    const needed = statements.filter(hasWork);
    const results = needed.length === 0 ? [] : await this.#driver.run(mode, needed);
    let next = 0;
    return statements.map((statement) => (hasWork(statement) ? results[next++] : [])) as Results<List>;
  }
}

function hasWork({ input }: Statement): boolean {
  return input === undefined || inputLength(input) > 0;
}
