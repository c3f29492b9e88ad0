import { setTimeout } from 'node:timers/promises';
import type pg from 'pg';

/**
 * For peers that do not say when an outcome is committed. Resolves with the `performance.now()` at which `query` first
 * found no row. That is when the query was sent, so the peer is not charged for the time it takes.
 */
export async function pollUntilNone(pool: pg.Pool, query: string): Promise<number> {
  for (;;) {
    const sentAt = performance.now();
    const { rowCount } = await pool.query(`${query} limit 1`);
    if (rowCount === 0) return sentAt;
    await setTimeout(2);
  }
}
