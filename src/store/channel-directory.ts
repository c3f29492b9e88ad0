import sql from 'sql-template-tag';
import type { ChannelRoute } from '../core/channel-options.ts';
import { deleteInput, inputOf, insertInput, nameInput, text } from './statement.ts';
import type { Store } from './store.ts';

/** How soon a channel that another process has declared is noticed. */
const CACHE_MS = 1000;

export interface ListedChannel extends ChannelRoute {
  readonly source: 'file' | 'code';
}

/** This process's channels, and through the database those of every other. */
export class ChannelDirectory {
  readonly #store: Store;
  readonly #declared = new Map<string, ListedChannel>();
  readonly #unpublished = new Set<ListedChannel>();
  #cache: { until: number; channels: Promise<ListedChannel[]> } | null = null;

  constructor(store: Store) {
    this.#store = store;
  }

  declare(channel: ListedChannel): void {
    this.#declared.set(channel.name, channel);
    this.#unpublished.add(channel);
    this.#cache = null;
  }

  /** Writes to the database whatever has been declared since the last call. */
  async publish(): Promise<void> {
    const channels = [...this.#unpublished];
    await this.#write(channels);
    for (const channel of channels) this.#unpublished.delete(channel);
  }

  /** Every channel, by name. Unless `fresh`, the list may be a second old. */
  list({ fresh = false } = {}): Promise<ListedChannel[]> {
    if (!fresh && this.#cache && this.#cache.until > performance.now()) return this.#cache.channels;
    const channels = this.#load();
    this.#cache = { until: performance.now() + CACHE_MS, channels };
    channels.catch(() => {
      this.#cache = null;
    });
    return channels;
  }

  /** Forgets the channels that `gone` picks. One that a running process declares comes back by itself. */
  async remove(gone: (channel: ListedChannel) => boolean): Promise<void> {
    const names = (await this.list({ fresh: true })).filter(gone).map(({ name }) => name);
    for (const name of names) this.#declared.delete(name);
    await this.#store.write([deleteInput(this.#store.dialect, 'reprise_channels', nameInput(names))]);
    this.#cache = null;
  }

  async #load(): Promise<ListedChannel[]> {
    await this.publish();
    const rows = await this.#store.rows<{ source: ListedChannel['source']; route: string }>({
      sql: sql`select source, route from reprise_channels order by name`,
    });
    const stored = rows.map(({ source, route }): ListedChannel => ({ ...JSON.parse(route), source }));
    const missing = [...this.#declared.values()].filter(({ name }) => !stored.some((other) => other.name === name));
    await this.#write(missing);
    return [...stored, ...missing];
  }

  async #write(channels: readonly ListedChannel[]): Promise<void> {
    // In the order of their names, so that two processes cannot wait for each other's rows.
    const input = inputOf(
      channels.toSorted((a, b) => (a.name < b.name ? -1 : 1)),
      {
        name: text(({ name }) => name),
        source: text(({ source }) => source),
        route: text(({ source: _, ...route }) => JSON.stringify(route)),
      },
    );
    const replace = 'on conflict (name) do update set source = excluded.source, route = excluded.route';
    await this.#store.write([insertInput('reprise_channels', input, replace)]);
  }
}
