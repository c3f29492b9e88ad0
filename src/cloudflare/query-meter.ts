import { RepriseError } from '../core/reprise-error.ts';
import type { D1Binding } from '../store/d1/d1-driver.ts';

/**
 * Thrown when an invocation has no queries left. Its code is `closed`, so that nothing retries within this invocation.
 */
export class OutOfQueries extends RepriseError {
  constructor(limit: number) {
    super(
      'closed',
      `This needs more than the ${limit} D1 queries of one invocation. Ask for less at once, or raise the Worker's limits.`,
    );
  }
}

/** Counts an invocation's D1 queries, and refuses those that would pass its limit. */
export class QueryMeter {
  used = 0;
  readonly binding: D1Binding;
  readonly limit: number;
  #reserved = 0;

  constructor(database: D1Binding, limit: number) {
    this.limit = limit;
    this.binding = {
      prepare: (text) => database.prepare(text),
      batch: async (queries) => {
        if (this.left <= 0) throw new OutOfQueries(limit);
        this.used++;
        return database.batch(queries);
      },
    };
  }

  get left(): number {
    return this.limit - this.used - this.#reserved;
  }

  /** Runs `work` with `count` queries reserved, so that they are still available afterwards. */
  async reserving<Result>(count: number, work: () => Promise<Result>): Promise<Result> {
    const free = this.reserve(count);
    try {
      return await work();
    } finally {
      free();
    }
  }

  /** Reserves `count` queries, and returns the function that frees them. */
  reserve(count: number): () => void {
    this.#reserved += count;
    return () => {
      this.#reserved -= count;
    };
  }
}
