import sql from 'sql-template-tag';
import type { WorkerInfo } from '../../../core/queues/queue-view.ts';
import type { Store } from '../../store.ts';

export const HEARTBEAT_MS = 5000;

/**
 * A process counts as gone if its last heartbeat is this far in the past. The same applies this far in the future,
 * which happens when the clock is set back.
 */
const SILENCE_MS = 3 * HEARTBEAT_MS;

/**
 * Records that a process is alive and which queues it serves. It also deletes the rows of processes that have long been
 * gone.
 */
export async function writeHeartbeat(
  store: Store,
  { id, host, pid, queues }: Omit<WorkerInfo, 'startedAt' | 'seenAt'>,
  schemaQueues: readonly string[] = [],
): Promise<void> {
  const now = store.now();
  await store.write([
    {
      sql: sql`
        insert into reprise_workers (id, host, pid, queues, schema_queues, started_at, seen_at)
        values (${id}, ${host}, ${pid}, ${JSON.stringify(queues)}, ${JSON.stringify(schemaQueues)}, ${now}, ${now})
        on conflict (id) do update set queues = excluded.queues, schema_queues = excluded.schema_queues, seen_at = excluded.seen_at`,
    },
    { sql: sql`delete from reprise_workers where abs(seen_at - ${now}) > ${100 * SILENCE_MS}` },
  ]);
}

export async function deleteWorker(store: Store, id: string): Promise<void> {
  await store.write([{ sql: sql`delete from reprise_workers where id = ${id}` }]);
}

/** The queues for which some live worker has a schema. */
export async function readSchemaQueues(store: Store): Promise<Set<string>> {
  const rows = await store.rows<{ queues: string | null }>({
    sql: sql`select schema_queues as queues from reprise_workers where abs(seen_at - ${store.now()}) < ${SILENCE_MS}`,
  });
  return new Set(rows.flatMap(({ queues }) => JSON.parse(queues ?? '[]')));
}

export async function readLiveWorkers(store: Store): Promise<WorkerInfo[]> {
  const rows = await store.rows<{
    id: string;
    host: string;
    pid: number;
    queues: string;
    startedAt: number;
    seenAt: number;
  }>({
    sql: sql`
      select id, host, pid, queues, started_at as "startedAt", seen_at as "seenAt" from reprise_workers
      where abs(seen_at - ${store.now()}) < ${SILENCE_MS} order by started_at, id`,
  });
  return rows.map((row) => ({
    ...row,
    queues: JSON.parse(row.queues),
    startedAt: new Date(row.startedAt),
    seenAt: new Date(row.seenAt),
  }));
}
