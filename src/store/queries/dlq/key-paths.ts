import sql, { raw, type Sql } from 'sql-template-tag';
import { hashText } from '../../../core/text/hash-text.ts';
import { inputOf, insertInput, integer, type Statement, text } from '../../statement.ts';
import type { StatementRunner } from '../../statement-runner.ts';

/** A record covers the ids up to the next multiple of this, so that a process rarely has to write one. */
const ID_STEP = 2 ** 17;

/** Some entries of the queue, all with ids below `belowId`, were indexed with these paths. */
interface KeyPathsRecord {
  readonly queue: string;
  readonly paths: string;
  readonly belowId: number;
}

/** An entry, with the paths whose values go into the search index for it. */
export interface Indexed {
  readonly id: number;
  readonly queue: string;
  readonly paths: readonly string[];
}

/**
 * Records which search keys the entries were indexed with. A queue's `searchKeys` can change, and a `where` filter may
 * rely on the index only for the entries that were indexed with its path.
 */
export class KeyPaths {
  readonly #store: StatementRunner;
  /** For each queue and list of paths, the `below_id` that this process has stored. */
  readonly #stored = new Map<string, number>();

  constructor(store: StatementRunner) {
    this.#store = store;
  }

  /** Call it before the keys of new entries are written. If they never are, the record does no harm. */
  async record(entries: readonly Indexed[]): Promise<void> {
    const records = this.#unstored(entries);
    if (records.length === 0) return;
    await this.#store.write([upsert(records)]);
    for (const { queue, paths, belowId } of records) this.#stored.set(queue + paths, belowId);
  }

  /** The same record, for the transaction that writes the keys. */
  statement(entries: readonly Indexed[]): Statement {
    return upsert(this.#unstored(entries));
  }

  rows(): Statement<KeyPathsRecord> {
    return { sql: sql`select queue, paths, below_id as "belowId" from reprise_key_paths` };
  }

  /** Selects the queues in which some entries were indexed without this path. */
  queuesLacking(path: string): Sql {
    return sql`select queue from reprise_key_paths where ${raw(this.#store.dialect.position)}(paths, ${asLines([path])}) = 0`;
  }

  /** The records are sorted, so that two processes that write them cannot deadlock. */
  #unstored(entries: readonly Indexed[]): KeyPathsRecord[] {
    const records = new Map<string, KeyPathsRecord>();
    let last: Indexed | undefined;
    let belowId = 0;
    for (const entry of entries) {
      const { id, queue } = entry;
      if (id < belowId && queue === last?.queue && entry.paths === last.paths) continue;
      last = entry;
      belowId = id - (id % ID_STEP) + ID_STEP;
      const paths = asLines(entry.paths);
      const key = queue + paths;
      if ((records.get(key)?.belowId ?? this.#stored.get(key) ?? 0) < belowId)
        records.set(key, { queue, paths, belowId });
    }
    return [...records].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, record]) => record);
  }
}

function upsert(records: readonly KeyPathsRecord[]): Statement {
  const input = inputOf(records, {
    queue: text(({ queue }) => queue),
    digest: integer(({ paths }) => hashText(paths)),
    paths: text(({ paths }) => paths),
    below_id: integer(({ belowId }) => belowId),
  });
  const raise = `on conflict (queue, digest) do update set below_id = excluded.below_id
    where reprise_key_paths.below_id < excluded.below_id`;
  return insertInput('reprise_key_paths', input, raise);
}

export function hasPath({ paths }: KeyPathsRecord, path: string): boolean {
  return paths.includes(asLines([path]));
}

/** Neither a path nor the name of a queue can contain a line break. */
function asLines(paths: readonly string[]): string {
  return `\n${paths.join('\n')}\n`;
}
