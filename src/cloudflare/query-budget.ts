import type { QueryBudget } from '../engine/engine.ts';
import { countAllEntries, countUnapplied } from '../store/d1/worker-queries.ts';
import type { Store } from '../store/store.ts';
import { OutOfQueries, type QueryMeter } from './query-meter.ts';

/** The queries that an action leaves unused, so that it can still read or record what its reply needs. */
const REPLY_QUERIES = 3;

/** The most queries that one chunk of a bulk action takes, including those that finish the action. */
const CHUNK_QUERIES = 16;

/** The number of entries that one query of an export looks at. */
const EXPORT_WINDOW = 1000;

/** Tells long actions how much they can do in one invocation. `storeOf` is called only after the engine has started. */
export function createQueryBudget(queries: QueryMeter, storeOf: () => Store): QueryBudget {
  return {
    allowsChunk: () => queries.left >= CHUNK_QUERIES + REPLY_QUERIES,
    countUnapplied: (actionId) => countUnapplied(storeOf(), actionId),
    async refusalOfExport(total) {
      const entries = await countAllEntries(storeOf());
      const windows = Math.floor(entries / EXPORT_WINDOW) + 1;
      if (windows + Math.min(windows, total) + REPLY_QUERIES <= queries.left) return null;
      return (
        `An export looks through all ${entries} entries, which takes more than the ${queries.limit} D1 queries ` +
        `of one invocation. Raise the Worker's limits, remove old entries, or use "wrangler d1 export".`
      );
    },
    async runWhileAffordable(work) {
      try {
        await queries.reserving(REPLY_QUERIES, work);
      } catch (error) {
        if (!(error instanceof OutOfQueries)) throw error;
      }
    },
  };
}
