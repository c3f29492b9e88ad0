import sql from 'sql-template-tag';
import type { Statement } from './statement.ts';
import type { Store } from './store.ts';

const FIRST_BLOCK = 16;
const LARGEST_BLOCK = 65_536;

/**
 * Hands out ids from blocks that it reserves in the database. Knowing a row's id beforehand is what lets a write be
 * one list of statements. Blocks grow with use, so a short-lived process leaves only a small gap.
 */
export class IdAllocator {
  readonly #store: Store;
  readonly #counter: string;
  #next = 0;
  #end = 0;
  #blockSize = FIRST_BLOCK;
  #reserving: Promise<void> | null = null;

  constructor(store: Store, counter: string) {
    this.#store = store;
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

  async #reserve(count: number): Promise<void> {
    const size = Math.max(count, this.#blockSize);
    const reserve: Statement<{ next: number }> = {
      sql: sql`update reprise_counters set next = next + ${size} where name = ${this.#counter} returning next`,
    };
    const [[row]] = await this.#store.write([reserve]);
    if (!row) throw new Error(`The database has no "${this.#counter}" counter`);
    if (row.next - size !== this.#end) this.#next = row.next - size;
    this.#end = row.next;
    this.#blockSize = Math.min(2 * size, LARGEST_BLOCK);
  }
}
