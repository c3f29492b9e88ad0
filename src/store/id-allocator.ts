import sql from 'sql-template-tag';
import type { RunNow } from './driver.ts';
import type { Statement } from './statement.ts';
import type { StatementRunner } from './statement-runner.ts';

const FIRST_BLOCK = 16;
const LARGEST_BLOCK = 65_536;

/**
 * Gives out ids from blocks that it reserves in the database. Because a row's id is known before the row is inserted, a
 * write can be sent as one list of statements. Each block is larger than the one before, so a short-lived process
 * wastes only a few ids.
 */
export class IdAllocator {
  readonly #runner: StatementRunner;
  readonly #counter: string;
  #next = 0;
  #end = 0;
  #blockSize = FIRST_BLOCK;
  #reserving: Promise<void> | null = null;

  constructor(runner: StatementRunner, counter: string) {
    this.#runner = runner;
    this.#counter = counter;
  }

  /** The first of `count` consecutive ids. */
  async take(count = 1): Promise<number> {
    while (this.#end - this.#next < count) {
      this.#reserving ??= this.#reserve(count).finally(() => {
        this.#reserving = null;
      });
      await this.#reserving;
    }
    this.#next += count;
    return this.#next - count;
  }

  /**
   * Reserves exactly `count` ids inside the caller's transaction. No extra ids are kept for later, because a rollback
   * would cancel the reservation.
   */
  takeNow(run: RunNow, count: number): number {
    return counterOf(run(this.#reserveStatement(count))).next - count;
  }

  #reserveStatement(size: number): Statement<{ next: number }> {
    return { sql: sql`update reprise_counters set next = next + ${size} where name = ${this.#counter} returning next` };
  }

  async #reserve(count: number): Promise<void> {
    const size = Math.max(count, this.#blockSize);
    const [rows] = await this.#runner.write([this.#reserveStatement(size)]);
    const row = counterOf(rows);
    if (row.next - size !== this.#end) this.#next = row.next - size;
    this.#end = row.next;
    this.#blockSize = Math.min(2 * size, LARGEST_BLOCK);
  }
}

function counterOf([row]: readonly { next: number }[]): { next: number } {
  if (!row) throw new Error('The database has lost one of its id counters');
  return row;
}
