import sql, { raw, type Sql } from 'sql-template-tag';
import type { Placement } from '../../../core/jobs/placement.ts';
import { type Column, inputOf, text } from '../../statement.ts';
import { IS_BEHIND } from '../jobs/lanes.ts';

/** An order key within its queue. `group` is empty for jobs that have no group. */
export type OrderKey = readonly [group: string, key: string];

/** Order keys by queue, each only once. */
export class OrderKeys {
  readonly #byQueue = new Map<string, Map<string, OrderKey>>();

  get isEmpty(): boolean {
    return this.#byQueue.size === 0;
  }

  /** The queues are in the order of their names, in which they must be locked. */
  get byQueue(): [queue: string, keys: OrderKey[]][] {
    return [...this.#byQueue.keys()].sort().map((queue) => [queue, this.of(queue)]);
  }

  of(queue: string): OrderKey[] {
    return [...(this.#byQueue.get(queue)?.values() ?? [])];
  }

  /** Adds the job's key, if it has one. */
  add(queue: string, { group, orderKey }: Placement): void {
    if (orderKey === null) return;
    let keys = this.#byQueue.get(queue);
    if (!keys) {
      keys = new Map();
      this.#byQueue.set(queue, keys);
    }
    keys.set(group ? `${group}\n${orderKey}` : orderKey, [group ?? '', orderKey]);
  }
}

export function keyInput(keys: readonly OrderKey[]): Column[] {
  return inputOf(keys, { order_key: text(([, key]) => key), group_name: text(([group]) => group) });
}

/**
 * The condition that the row `alias`, of `reprise_live` or `reprise_entries`, has the order key of the row `other`. It
 * is written as the indexes on order keys are.
 */
export function hasKeyOf(alias: string, other: string, queue: Sql = raw(`${other}.queue`)): Sql {
  return sql`${raw(alias)}.queue = ${queue} ${raw(
    `and ${alias}.order_key = ${other}.order_key and coalesce(${alias}.group_name, '') = coalesce(${other}.group_name, '')`,
  )}`;
}

/** The entries `e` that have the order key of the row `other`, and are dead letters or still to be sent. */
export function openEntriesOfKey(other: string, queue?: Sql): Sql {
  return sql`reprise_entries e where ${hasKeyOf('e', other, queue)} and e.status in ('pending', 'retrying')`;
}

/** Selects `columns` of the head of the order key of the row `other`. If it has none yet, the first job is selected. */
export function headOfKey(columns: string, other: string, queue?: Sql): Sql {
  return sql`
    select ${raw(columns)} from reprise_live h where ${hasKeyOf('h', other, queue)}
    order by ${IS_BEHIND}, order_position, id limit 1`;
}
