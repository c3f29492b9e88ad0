import sql from 'sql-template-tag';
import type { ChannelRoute } from '../../../core/notifications/channel-options.ts';
import { byName } from '../../by-name.ts';
import { inInput } from '../../lookups.ts';
import { inputOf, insertInput, integer, nameInput, type Statement, text } from '../../statement.ts';
import type { StatementRunner } from '../../statement-runner.ts';

/** How soon a channel that another process has declared is noticed. */
const CACHE_MS = 1000;

export interface ListedChannel extends ChannelRoute {
  readonly source: 'file' | 'code';
}

/**
 * The list of notification channels: those that this process has declared, and those that other processes have stored.
 */
export class ChannelDirectory {
  readonly #runner: StatementRunner;
  readonly #declared = new Map<string, ListedChannel>();
  readonly #unpublished = new Set<ListedChannel>();
  #cache: { until: number; channels: Promise<ListedChannel[]> } | null = null;

  constructor(runner: StatementRunner) {
    this.#runner = runner;
  }

  declare(channel: ListedChannel): void {
    this.#declared.set(channel.name, channel);
    this.#unpublished.add(channel);
    this.#cache = null;
  }

  /** Writes to the database whatever has been declared since the last call. */
  async publish(): Promise<void> {
    const channels = [...this.#unpublished];
    await this.#runner.write([saveStatement(channels, 0)]);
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

  /**
   * Records that this process's configuration file still has its channels. It also restores any of them that another
   * process has removed.
   */
  heartbeatStatement(): Statement {
    return saveStatement(
      [...this.#declared.values()].filter(({ source }) => source === 'file'),
      this.#runner.now(),
    );
  }

  /** Deletes the channels for which `gone` is true, unless they have had a heartbeat since `unseenSince`. */
  async remove(gone: (channel: ListedChannel) => boolean, unseenSince = Number.MAX_SAFE_INTEGER): Promise<void> {
    const names = (await this.list({ fresh: true })).filter(gone).map(({ name }) => name);
    const remove = sql`delete from reprise_channels where ${inInput('name', 'name')} and seen_at < ${unseenSince}`;
    await this.#runner.write([{ input: nameInput(names), sql: remove }]);
    this.#cache = null;
  }

  async #load(): Promise<ListedChannel[]> {
    await this.publish();
    const rows = await this.#runner.rows<{ source: ListedChannel['source']; route: string }>({
      sql: sql`select source, route from reprise_channels order by name`,
    });
    return rows.map(({ source, route }) => ({ ...JSON.parse(route), source }));
  }
}

function saveStatement(channels: readonly ListedChannel[], seenAt: number): Statement {
  // Sort by name, so that two processes cannot deadlock.
  const input = inputOf(channels.toSorted(byName), {
    name: text(({ name }) => name),
    source: text(({ source }) => source),
    route: text(({ source: _, ...route }) => JSON.stringify(route)),
    seen_at: integer(() => seenAt),
  });
  const replace =
    'on conflict (name) do update set source = excluded.source, route = excluded.route, seen_at = excluded.seen_at';
  return insertInput('reprise_channels', input, replace);
}
