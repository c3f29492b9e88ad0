import { type Cause, MOST_CAUSES, restOfGroup, restOfQueue } from '../../../core/dlq/cause.ts';
import type { StatementRunner } from '../../statement-runner.ts';
import { causesOfQueue, insertCausesStatement } from './cause-table.ts';

/** How long this process trusts its list of a queue's causes. */
const FRESH_MS = 60_000;

interface CachedCauses {
  readonly readAt: number;
  readonly ids: Set<string>;
  /**
   * The number of causes for each combination of step and code. The key is the id of that combination's overflow cause.
   */
  readonly groups: Map<string, number>;
}

/**
 * Gives each failure a stored cause, and limits the number of causes. Processes that find new causes at the same moment
 * do not see each other's, so together they can exceed a limit slightly.
 */
export class CauseCatalog {
  readonly #runner: StatementRunner;
  readonly #queues = new Map<string, CachedCauses>();
  #lastUpdate: Promise<unknown> = Promise.resolve();

  constructor(runner: StatementRunner) {
    this.#runner = runner;
  }

  /**
   * Makes sure that the causes are stored. A cause that is over a limit is replaced by an overflow cause, and the
   * result maps its id to the id of that replacement.
   */
  async place(causes: readonly Cause[]): Promise<ReadonlyMap<string, string>> {
    const unknown = causes.filter(({ id, queue }) => !this.#fresh(queue)?.ids.has(id));
    if (unknown.length === 0) return new Map();
    const placing = this.#lastUpdate.then(() => this.#place(unknown));
    this.#lastUpdate = placing.catch(() => this.reset());
    return placing;
  }

  /** Clears the cache. Call it after causes have been deleted. */
  reset(): void {
    this.#queues.clear();
  }

  async #place(causes: readonly Cause[]): Promise<Map<string, string>> {
    const places = new Map<string, string>();
    const added: Cause[] = [];
    const reread = new Map<string, CachedCauses>();
    for (const cause of causes) {
      let known = reread.get(cause.queue) ?? this.#fresh(cause.queue);
      // Before adding a cause, read the causes again, because other processes may have added some.
      if (!known || (!reread.has(cause.queue) && !known.ids.has(placeFor(cause, known).id))) {
        known = await this.#read(cause.queue);
        reread.set(cause.queue, known);
      }
      const place = placeFor(cause, known);
      if (place.id !== cause.id) places.set(cause.id, place.id);
      if (known.ids.has(place.id)) continue;
      note(known, place);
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

  async #read(queue: string): Promise<CachedCauses> {
    const known: CachedCauses = { readAt: this.#runner.now(), ids: new Set(), groups: new Map() };
    for (const cause of await this.#runner.rows(causesOfQueue(queue))) note(known, cause);
    return known;
  }
}

function placeFor(cause: Cause, { ids, groups }: CachedCauses): Cause {
  if (ids.has(cause.id)) return cause;
  const rest = restOfGroup(cause);
  const queueIsFull = ids.size >= MOST_CAUSES.inQueue;
  if (!queueIsFull) return (groups.get(rest.id) ?? 0) < MOST_CAUSES.inGroup ? cause : rest;
  return ids.has(rest.id) ? rest : restOfQueue(cause);
}

function note({ ids, groups }: CachedCauses, cause: Cause): void {
  const { id } = restOfGroup(cause);
  ids.add(cause.id);
  groups.set(id, (groups.get(id) ?? 0) + 1);
}
