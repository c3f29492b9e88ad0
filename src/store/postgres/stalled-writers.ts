import { plain, type Query } from './translate.ts';

// When a client is frozen or cut off partway through sending a transaction, the server waits for the rest with the
// rows locked, and none of its timeouts applies. Claims would skip those jobs, and lease recovery would wait for them.

/** The first key of the advisory locks below: "rprs" in ASCII. */
const LOCK_CLASS = 0x72707273;

const SWEEP_MS = 5000;

/**
 * Takes an advisory lock whose keys show other sessions that this write is Reprise's, and what its timeout is. The lock
 * is shared, so it blocks nobody.
 */
export function announceTimeout(timeoutMs: string): string {
  return `pg_advisory_xact_lock_shared(${LOCK_CLASS}, ${timeoutMs}::int)`;
}

/**
 * Ends the sessions whose write is past its timeout. That is safe, because the client has given up and never reported
 * success.
 */
const END_STALLED = plain(`
  select pg_terminate_backend(a.pid) from pg_stat_activity a
  where a.usename = session_user and a.datname = current_database() and a.wait_event = 'ClientRead'
    and a.state = 'active' and exists (
      select from pg_locks l where l.pid = a.pid and l.locktype = 'advisory' and l.classid = ${LOCK_CLASS}
        and l.objsubid = 2 and a.xact_start + l.objid::int8 * interval '1 millisecond' < clock_timestamp()
    )`);

/** Gives a function to call whenever the database is used. Now and then, it ends this role's stalled writes. */
export function stalledWriterSweep(run: (query: Query) => Promise<unknown>): () => void {
  let nextAt = performance.now() + SWEEP_MS;
  const again = (): void => {
    nextAt = performance.now() + SWEEP_MS;
  };
  return () => {
    if (performance.now() < nextAt) return;
    nextAt = Infinity;
    // Errors are ignored here, because the ordinary queries report an outage.
    run(END_STALLED).then(again, again);
  };
}
