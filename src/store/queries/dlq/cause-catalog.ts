import { type Cause, OTHER_REPLIES } from '../../../core/dlq/cause.ts';
import { CauseLimits } from '../../../core/dlq/cause-limits.ts';
import { FrequentReplies } from '../../../core/dlq/frequent-replies.ts';
import type { Failure } from '../../../core/jobs/failure.ts';
import type { StatementRunner } from '../../statement-runner.ts';
import { causesOfQueue, insertCausesStatement } from './cause-table.ts';

/** How long this process trusts its list of a queue's causes. */
const FRESH_MS = 60_000;

interface CachedCauses {
  readonly readAt: number;
  readonly causes: CauseLimits;
}

/**
 * Gives each failure a stored cause, and limits the number of causes. Processes that find new causes at the same moment
 * do not see each other's, so together they can exceed a limit slightly.
 */
export class CauseCatalog {
  readonly #runner: StatementRunner;
  readonly #queues = new Map<string, CachedCauses>();
  readonly #frequent = new FrequentReplies();
  #lastUpdate: Promise<unknown> = Promise.resolve();

  constructor(runner: StatementRunner) {
    this.#runner = runner;
  }

  /**
   * Makes sure that the failures' causes are stored. `uses` has the number of attempts with each failure. A cause that
   * is over a limit is replaced by an overflow cause, and the result maps its id to the id of that replacement.
   */
  async place(uses: ReadonlyMap<Failure, number>): Promise<ReadonlyMap<string, string>> {
    const unknown = [...uses].filter(([{ cause }]) => !this.#fresh(cause.queue)?.causes.has(cause.id));
    if (unknown.length === 0) return new Map();
    const placing = this.#lastUpdate.then(() => this.#place(unknown));
    this.#lastUpdate = placing.catch(() => this.reset());
    return placing;
  }

  /** Clears the cache. Call it after causes have been deleted. */
  reset(): void {
    this.#queues.clear();
  }

  async #place(uses: readonly [Failure, number][]): Promise<Map<string, string>> {
    const places = new Map<string, string>();
    const added: Cause[] = [];
    const reread = new Map<string, CachedCauses>();
    for (const [{ cause }, count] of uses) {
      let known = reread.get(cause.queue) ?? this.#fresh(cause.queue);
      let place = known && this.#placeFor(cause, count, known.causes);
      // Before adding a cause, read the causes again, because other processes may have added some.
      if (!known || !place || (!reread.has(cause.queue) && !known.causes.has(place.id))) {
        const isCounted = known !== undefined;
        known = await this.#read(cause.queue);
        reread.set(cause.queue, known);
        place = this.#placeFor(cause, isCounted ? 0 : count, known.causes);
      }
      if (place.id === cause.id) places.delete(cause.id);
      else places.set(cause.id, place.id);
      if (known.causes.has(place.id)) continue;
      known.causes.add(place);
      added.push(place);
    }
    const now = this.#runner.now();
    await this.#runner.write([
      insertCausesStatement(added.map((cause) => ({ ...cause, firstSeenAt: now, lastSeenAt: now }))),
    ]);
    for (const [queue, known] of reread) this.#queues.set(queue, known);
    return places;
  }

  #fresh(queue: string): CachedCauses | undefined {
    const known = this.#queues.get(queue);
    return known && Math.abs(this.#runner.now() - known.readAt) < FRESH_MS ? known : undefined;
  }

  #placeFor(cause: Cause, count: number, causes: CauseLimits): Cause {
    const place = causes.placeFor(cause, false);
    const isFrequent = place.reply === OTHER_REPLIES && this.#frequent.count(place.id, cause.id, count);
    return isFrequent ? causes.placeFor(cause, true) : place;
  }

  async #read(queue: string): Promise<CachedCauses> {
    const known: CachedCauses = { readAt: this.#runner.now(), causes: new CauseLimits() };
    for (const cause of await this.#runner.rows(causesOfQueue(queue))) known.causes.add(cause);
    return known;
  }
}
