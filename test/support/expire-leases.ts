import sql from 'sql-template-tag';
import type { Reprise } from '../../src/index.ts';
import { INSIDE } from '../../src/library/reprise.ts';

/**
 * Ends every lease now, once its holder is dead. A lease short enough to wait for would also lapse under a healthy
 * worker on a busy machine.
 */
export async function expireLeases(reprise: Reprise): Promise<void> {
  const { store } = reprise[INSIDE].engine.runtime;
  await store.write([{ sql: sql`update reprise_live set lease_until = 0 where token <> 0` }]);
}
