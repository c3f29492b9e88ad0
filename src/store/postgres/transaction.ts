import type pg from 'pg';
import type { Mode } from '../driver.ts';
import type { Row } from '../statement.ts';
import { checkServer } from './check-server.ts';
import type { Connections } from './connections.ts';
import type { DatabaseClock } from './database-clock.ts';
import { sqlStateOf } from './explain-error.ts';
import { allowPreparing } from './prepared.ts';
import { sendAll } from './send-all.ts';
import { announceTimeout } from './stalled-writers.ts';
import { plain, type Query } from './translate.ts';

/** How long to wait for an answer before the database is treated as unavailable. */
const TIMEOUTS_MS: Record<Mode, number> = {
  write: 10_000,
  read: 10_000,
  scan: 120_000,
  lookup: 120_000,
  migrate: 86_400_000,
};

/** The timeout grows by one millisecond for each this many bytes of parameters. */
const BYTES_PER_MS = 1000;

const setLocally = (name: string, value: string): string => `set_config('${name}', ${value}, true)`;

/**
 * Settings that allow only plain index scans, because writes and quick reads always find rows by key. A plain index
 * scan also marks the index entries of deleted rows, so that later scans skip them.
 */
const LOOKUPS_ONLY = ['enable_seqscan', 'enable_bitmapscan', 'enable_indexonlyscan'].map((name) =>
  setLocally(name, "'off'"),
);

/** Starting a parallel worker takes longer than most lookups do. */
const ONE_PROCESS = setLocally('max_parallel_workers_per_gather', "'0'");

const ALWAYS = [
  setLocally('jit', "'off'"),
  setLocally('statement_timeout', '$1'),
  // Frees this transaction's locks if the process freezes while the rows are being sent to it.
  setLocally('tcp_user_timeout', '$1'),
];

/** An acknowledged job is on disk even where the server's default says otherwise. */
const DURABLE = `case current_setting('synchronous_commit') when 'off' then ${setLocally('synchronous_commit', "'on'")} end`;

interface Opening {
  readonly begin: Query;
  /** Reads the clock and makes the settings. Its one value is the timeout. */
  readonly prelude: string;
}

function opening(isolation: string, settings: readonly string[]): Opening {
  return {
    begin: { ...plain(`begin isolation level ${isolation}`), reusable: true },
    prelude: `select date_part('epoch', clock_timestamp()) * 1000 as now, ${[...ALWAYS, ...settings].join(', ')}`,
  };
}

const OPENINGS: Record<Mode, Opening> = {
  write: opening('read committed', [...LOOKUPS_ONLY, DURABLE, announceTimeout('$1')]),
  migrate: opening('read committed', [DURABLE]),
  read: opening('repeatable read read only', LOOKUPS_ONLY),
  lookup: opening('repeatable read read only', [...LOOKUPS_ONLY, ONE_PROCESS]),
  scan: opening('repeatable read read only', []),
};

const COMMIT: Query = { ...plain('commit'), reusable: true };

const READ_ONLY = '25006';

/** The connections that have passed `checkServer`. */
const checked = new WeakSet<pg.PoolClient>();

/** Runs queries as one transaction, in one round trip. Its settings are local to it, so any pooler will do. */
export async function runTransaction(
  connections: Connections,
  clock: DatabaseClock,
  mode: Mode,
  queries: readonly Query[],
): Promise<Row[][]> {
  const bytes = queries.flatMap(({ values }) => values).reduce((sum, value) => sum + (value?.length ?? 0), 0);
  const timeoutMs = TIMEOUTS_MS[mode] + Math.ceil(bytes / BYTES_PER_MS);
  const { begin, prelude } = OPENINGS[mode];

  const client = await connections.take(mode);
  const stopWatching = watchForSilence(client, timeoutMs);
  let broken = true;
  try {
    if (!checked.has(client)) {
      const { isDirect } = await checkServer(client);
      if (isDirect && connections.owns(client)) allowPreparing(client.connection);
      checked.add(client);
    }
    const sentAt = performance.now();
    const results = await sendAll(client, [
      begin,
      { text: prelude, values: [String(timeoutMs)], reusable: true },
      ...queries,
      COMMIT,
    ]);
    clock.observe(results[1]?.[0]?.now as number, sentAt, performance.now());
    broken = false;
    return results.slice(2, -1);
  } catch (error) {
    const state = sqlStateOf(error);
    // After a failover, only a new connection finds the new primary.
    if (state !== null && state !== READ_ONLY)
      broken = await sendAll(client, [plain('rollback')]).then(
        () => false,
        () => true,
      );
    throw error;
  } finally {
    stopWatching();
    connections.release(client, broken);
  }
}

/** Ends a connection that does not answer in time. Returns a function that stops watching. */
function watchForSilence(client: pg.PoolClient, timeoutMs: number): () => void {
  // A broken connection fails the query too, but an error event with no listener would end the process.
  const ignore = (): void => {};
  client.on('error', ignore);
  const cut = (): void =>
    void client.connection.stream.destroy(new Error(`no answer in ${Math.round(timeoutMs / 1000)} seconds`));
  // If this process was frozen, the timer fires while the answer is still unread in the socket. Allow 100 ms to read
  // it.
  let timer = setTimeout(() => {
    timer = setTimeout(cut, 100);
  }, timeoutMs);
  return () => {
    clearTimeout(timer);
    client.off('error', ignore);
  };
}
