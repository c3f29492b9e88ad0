import sql, { type Sql } from 'sql-template-tag';
import { deleteInput } from '../../delete-input.ts';
import { equalsColumn, equalsInput } from '../../lookups.ts';
import { type Column, inputOf, insertNew, integer, type Statement, text } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { unfinishedPredecessorOf } from './predecessors.ts';

/** A deduplication key. */
export interface HeldKey {
  readonly name: string;
  /** The key is held for at least this long, even if its job finishes earlier. */
  readonly holdMs: number;
  /** A hash of the request. It is set where reusing the key with different content must be reported as an error. */
  readonly digest: string | null;
}

/** A key's name, with the queue that it belongs to. */
export interface QueueKey {
  readonly queue: string;
  readonly name: string;
}

export interface KeyHolder extends QueueKey {
  readonly jobId: number;
  /** 1 while the job still holds the key, and otherwise 0. It returns to 1 only if a discard of the job is undone. */
  readonly held: number;
  readonly digest: string | null;
}

interface Keyed {
  readonly queue: string;
  readonly key: Pick<HeldKey, 'name'> | null;
}

const SWEEP_AGAIN_MS = 3_600_000;
const SWEEP_ROWS = 1000;

/** The stored name of a `key` option. Idempotency keys have another prefix. */
export function nameOfKey(key: string): string {
  return `key:${key}`;
}

export function keyIdentity(queue: string, name: string): string {
  return `${queue}\n${name}`;
}

/**
 * The id of the job that holds the key `k`, or null. A job holds it until its hold time has passed, and while it is
 * queued, running or waiting for an automatic retry. If a successor is cancelled, its predecessor holds the key again.
 */
function holderId(now: number): Sql {
  return sql`(case when k.held_until > ${now} or exists (
    select 1 from reprise_live l left join reprise_entries e on ${equalsColumn('e.id', 'l.id')}
    where ${equalsColumn('l.id', 'k.job_id')} and (e.id is null or (e.status = 'retrying' and e.replay_id is null)))
    then k.job_id else ${unfinishedPredecessorOf('k.job_id')} end)`;
}

/** Reads the job that last took each of the keys. */
export function keyHolderRows(store: Store, wanted: readonly Keyed[]): Statement<KeyHolder> {
  const holder = holderId(store.now());
  return {
    input: keyInput(wanted),
    sql: sql`
      select k.queue, k.name, coalesce(${holder}, k.job_id) as "jobId", k.digest,
        case when ${holder} is null then 0 else 1 end as held
      from input join reprise_keys k on ${equalsInput('k.queue', 'queue')} and ${equalsInput('k.name', 'name')}`,
  };
}

/** The id of the job that holds a `key` option, or null. */
export async function readKeyHolder(store: Store, queue: string, key: string): Promise<number | null> {
  const [holder] = await store.rows(keyHolderRows(store, [{ queue, key: { name: nameOfKey(key) } }]));
  return holder?.held ? holder.jobId : null;
}

export function keyInput(wanted: readonly Keyed[]): Column[] {
  const keyed = wanted.filter(({ key }) => key !== null);
  return inputOf(keyed, { queue: text(({ queue }) => queue), name: text(({ key }) => key?.name ?? null) });
}

/** Gives each key to its job, in place of `earlier` holders. It is a `Conflict` if another writer has taken one. */
export function takeKeysStatements(
  store: Store,
  keys: readonly { queue: string; key: HeldKey; jobId: number }[],
  earlier: readonly KeyHolder[],
): Statement[] {
  if (keys.length === 0) return [];
  const now = store.now();
  const lapsed = inputOf(
    earlier.filter(({ held }) => !held),
    {
      name: text(({ name }) => name),
      queue: text(({ queue }) => queue),
      job_id: integer(({ jobId }) => jobId),
    },
  );
  // Insert the keys in sorted order, so that two batches cannot deadlock.
  const ordered = keys.toSorted((a, b) =>
    (a.queue === b.queue ? a.key.name < b.key.name : a.queue < b.queue) ? -1 : 1,
  );
  const taken = inputOf(ordered, {
    name: text(({ key }) => key.name),
    queue: text(({ queue }) => queue),
    job_id: integer(({ jobId }) => jobId),
    digest: text(({ key }) => key.digest),
    held_until: integer(({ key }) => (key.holdMs > 0 ? now + key.holdMs : 0)),
    sweep_at: integer(({ key }) => now + Math.max(key.holdMs, SWEEP_AGAIN_MS)),
  });
  return [deleteInput(store.dialect, 'reprise_keys', lapsed), insertNew('reprise_keys', taken)];
}

/** For each list, the first of its keys that an open transaction has locked, if there is one. */
export async function findLockedKeys(
  store: Store,
  lists: readonly (readonly QueueKey[])[],
): Promise<(QueueKey | undefined)[]> {
  const rows = (await store.write(store.dialect.keyLocks?.findLocked(lists) ?? [])).at(-1);
  return lists.map((keys, list) => keys[rows?.[list]?.index ?? -1]);
}

/** Deletes some keys that are no longer held. Returns whether more are left to look at. */
export async function sweepKeys(store: Store): Promise<boolean> {
  const now = store.now();
  const due = await store.rows<QueueKey>({
    sql: sql`select queue, name from reprise_keys where sweep_at <= ${now} order by sweep_at limit ${SWEEP_ROWS}`,
  });
  const input = inputOf(due, { queue: text(({ queue }) => queue), name: text(({ name }) => name) });
  // Skip keys that a caller's transaction has locked. While waiting for one, this write would keep all the other keys
  // locked.
  const found = store.dialect.keyLocks?.unlockedInInput ?? sql`(k.queue, k.name) in (select queue, name from input)`;
  const chosen = sql`${found} and k.sweep_at <= ${now}`;
  const swept = await store.write([
    { input, sql: sql`delete from reprise_keys as k where ${chosen} and ${holderId(now)} is null returning 1` },
    { input, sql: sql`update reprise_keys as k set sweep_at = ${now + SWEEP_AGAIN_MS} where ${chosen} returning 1` },
  ]);
  return due.length === SWEEP_ROWS && swept.some((rows) => rows.length > 0);
}
