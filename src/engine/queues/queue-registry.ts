import type { PlacementPaths } from '../../core/jobs/placement.ts';
import { overlay } from '../../core/overlay.ts';
import { defineQueue, placementPathsOf, type QueueDefinition } from '../../core/queues/queue-definition.ts';
import type { QueueDefaults, QueueSettings } from '../../core/queues/queue-options.ts';
import { saveRedactionStatement } from '../../store/queries/access/redactions.ts';
import {
  AUTHORITY,
  createGatesStatement,
  openQueuesStatement,
  publishQueueStatement,
  readDefinition,
  readDefinitionNow,
  readQueues,
} from '../../store/queries/queues/queues.ts';
import type { Store } from '../../store/store.ts';

/** How long a queue definition that was read from the database is cached. */
const CACHE_MS = 1000;

interface Declaration {
  readonly settings: QueueSettings;
  readonly definition: QueueDefinition;
  readonly authority: number;
  /** For a worker's declaration, the one that it took the place of. */
  readonly replaced?: Declaration | undefined;
}

/**
 * Holds the queue definitions of this process, and reads those of other processes from the database. If they differ,
 * the definition from a process that runs the queue's jobs is used.
 */
export class QueueRegistry {
  readonly #store: Store;
  readonly #defaults: QueueDefaults<number>;
  readonly #defaultMaxRetries: number;
  readonly #declared = new Map<string, Declaration>();
  readonly #unpublished = new Set<string>();
  readonly #cache = new Map<string, { until: number; definition: Promise<QueueDefinition> }>();
  readonly #openUntil = new Map<string, number>();
  #publishing: Promise<void> | null = null;

  constructor(store: Store, defaults: QueueDefaults<number>, defaultMaxRetries: number) {
    this.#store = store;
    this.#defaults = defaults;
    this.#defaultMaxRetries = defaultMaxRetries;
  }

  /** Records a queue's options, unless this process has already declared the queue with a higher `authority`. */
  declare(name: string, settings: QueueSettings, authority: number): QueueDefinition {
    const earlier = this.#declared.get(name);
    if (earlier && (earlier.authority > authority || authority === AUTHORITY.mentioned)) return earlier.definition;
    const definition = this.#define(settings);
    this.#declared.set(name, {
      settings,
      definition,
      authority,
      replaced: authority === AUTHORITY.worker ? earlier : undefined,
    });
    this.#unpublished.add(name);
    this.#cache.delete(name);
    return definition;
  }

  /** Goes back to the options that the queue had before this process worked it. The stored definition stays. */
  withdrawWorker(name: string): void {
    const replaced = this.#declared.get(name)?.replaced;
    if (replaced) this.#declared.set(name, replaced);
    this.#cache.delete(name);
  }

  /** The options that this process was given for the queue. */
  settingsOf(name: string): QueueSettings {
    return this.#declared.get(name)?.settings ?? {};
  }

  /** Writes to the database whatever has been declared since the last call. */
  async publish(): Promise<void> {
    while (this.#unpublished.size > 0 || this.#publishing) {
      this.#publishing ??= this.#write().finally(() => {
        this.#publishing = null;
      });
      await this.#publishing;
    }
  }

  /** Whether some process has declared the queue, and it has not been closed since. A yes is cached. */
  async isOpen(name: string): Promise<boolean> {
    if (this.#unpublished.has(name) || (this.#openUntil.get(name) ?? 0) > performance.now()) return true;
    const [stored] = await readQueues(this.#store, [name]);
    if (!stored || stored.closed) return false;
    this.#openUntil.set(name, performance.now() + CACHE_MS);
    return true;
  }

  /** Drops the cached answer of `isOpen`, because this process has closed the queue. */
  noteClosed(name: string): void {
    this.#openUntil.delete(name);
  }

  /** Returns the definition for a caller that is inside its own synchronous transaction. */
  definitionInside(name: string, transaction: unknown): QueueDefinition {
    const declared = this.#declared.get(name);
    if (declared?.authority === AUTHORITY.worker) return declared.definition;
    if (declared?.authority === AUTHORITY.configured && this.#unpublished.has(name)) return declared.definition;
    return readDefinitionNow(this.#store, name, transaction) ?? declared?.definition ?? this.#define({});
  }

  /** Where the queue's new jobs take their group and order key from. */
  placementPathsOf(name: string, definition: QueueDefinition): PlacementPaths | null {
    return placementPathsOf(definition, this.#declared.get(name)?.definition);
  }

  definitionOf(name: string): Promise<QueueDefinition> {
    const cached = this.#cache.get(name);
    if (cached && cached.until > performance.now()) return cached.definition;
    const worked = this.#declared.get(name)?.authority === AUTHORITY.worker;
    const definition = this.#load(name);
    this.#cache.set(name, { until: worked ? Infinity : performance.now() + CACHE_MS, definition });
    definition.catch(() => this.#cache.delete(name));
    return definition;
  }

  async #load(name: string): Promise<QueueDefinition> {
    await this.publish();
    const declared = this.#declared.get(name);
    if (declared?.authority === AUTHORITY.worker) return declared.definition;
    return (await readDefinition(this.#store, name)) ?? this.#define({});
  }

  async #write(): Promise<void> {
    // The rows are written in the order of their names, so that two processes cannot deadlock on them.
    const written = [...this.#declared]
      .filter(([name]) => this.#unpublished.has(name))
      .sort(([a], [b]) => (a < b ? -1 : 1));
    await this.#store.write([
      ...written.map(([name, { definition, authority }]) => publishQueueStatement(name, definition, authority)),
      // A declaration that does not mention `redact` leaves it as it is.
      ...written.flatMap(([name, { settings, authority }]) =>
        settings.redact && authority > AUTHORITY.mentioned ? saveRedactionStatement(name, settings.redact) : [],
      ),
      openQueuesStatement(written.map(([name]) => name)),
      createGatesStatement(written.map(([name]) => name)),
    ]);
    // A channel is declared with its queue, and other processes must know of it before this one adds any job.
    await this.#store.channels.publish();
    for (const [name, declaration] of written) {
      if (this.#declared.get(name) === declaration) this.#unpublished.delete(name);
      this.#openUntil.set(name, performance.now() + CACHE_MS);
    }
  }

  #define(settings: QueueSettings): QueueDefinition {
    return defineQueue(overlay<QueueSettings>(this.#defaults, settings), this.#defaultMaxRetries);
  }
}
