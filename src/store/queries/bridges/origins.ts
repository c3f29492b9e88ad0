import sql from 'sql-template-tag';
import { byName } from '../../by-name.ts';
import { digestOf } from '../../digest.ts';
import { inInput } from '../../lookups.ts';
import {
  type Column,
  inputOf,
  insertInput,
  insertNew,
  integer,
  nameInput,
  type Statement,
  text,
} from '../../statement.ts';
import type { Store } from '../../store.ts';

/** SQS keeps a message for at most 14 days, and no other system needs longer to repeat or return one. */
const KEPT_MS = 15 * 86_400_000;
const PRUNED_AT_ONCE = 5000;

/** A name by which another system knows a job's message. */
export interface Origin {
  readonly queue: string;
  readonly name: string;
  readonly jobId: number;
}

/** The stored name for a dead letter's `key`, or for a message's `id`. */
export function originName(kind: 'key' | 'id', value: string): string {
  return digestOf(`${kind} ${value}`);
}

/** The job id for each of the names that is known. */
export async function readOrigins(store: Store, queue: string, names: readonly string[]): Promise<Map<string, number>> {
  if (names.length === 0) return new Map();
  const rows = await store.rows<Omit<Origin, 'queue'>>({
    input: nameInput(names),
    sql: sql`select name, job_id as "jobId" from reprise_origins where queue = ${queue} and ${inInput('name', 'name')}`,
  });
  return new Map(rows.map(({ name, jobId }) => [name, jobId]));
}

/** Stores names that were found to be unknown. It is a `Conflict` if another process has stored one since. */
export function claimOriginsStatement(origins: readonly Origin[], now: number): Statement {
  return insertNew('reprise_origins', originInput(origins, now));
}

/** Stores names, and gives those that are known to their new jobs. */
export function saveOriginsStatement(origins: readonly Origin[], now: number): Statement {
  const distinct = [...new Map(origins.map((origin) => [origin.name + origin.queue, origin])).values()];
  const replace = 'on conflict (queue, name) do update set job_id = excluded.job_id, at = excluded.at';
  return insertInput('reprise_origins', originInput(distinct, now), replace);
}

/**
 * Deletes some old names. Their age is measured from the queue's newest name and not from now, because a source that is
 * rescanned from a cursor gives its latest dead letters again for as long as it has no newer ones.
 */
export async function pruneOrigins(store: Store, queue: string): Promise<void> {
  const old = await store.rows<{ name: string }>({
    sql: sql`
      select name from reprise_origins
      where queue = ${queue} and at < (select max(at) from reprise_origins where queue = ${queue}) - ${KEPT_MS}
      order by at limit ${PRUNED_AT_ONCE}`,
  });
  if (old.length === 0) return;
  const prune = sql`delete from reprise_origins where queue = ${queue} and ${inInput('name', 'name')}`;
  await store.write([{ input: nameInput(old.map(({ name }) => name)), sql: prune }]);
}

/** The rows are in the order of their names, so that two processes cannot deadlock on them. */
function originInput(origins: readonly Origin[], now: number): Column[] {
  return inputOf([...origins].sort(byName), {
    name: text(({ name }) => name),
    queue: text(({ queue }) => queue),
    job_id: integer(({ jobId }) => jobId),
    at: integer(() => now),
  });
}
