import sql, { type Sql } from 'sql-template-tag';
import { deleteInput } from '../../delete-input.ts';
import { equalsColumn, equalsInput } from '../../lookups.ts';
import { inputOf, insertNew, integer, type Statement, text } from '../../statement.ts';
import type { Store } from '../../store.ts';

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

const SWEEP_AGAIN_MS = 3_600_000;
const SWEEP_ROWS = 1000;

export function keyIdentity(queue: string, name: string): string {
  return `${queue}\n${name}`;
}

/**
 * The condition that the key `k` is held: its hold time has not passed, or its job is queued, running or waiting for an
 * automatic retry.
 */
function isHeld(now: number): Sql {
  return sql`(k.held_until > ${now} or exists (
    select 1 from reprise_live l left join reprise_entries e on ${equalsColumn('e.id', 'l.id')}
    where ${equalsColumn('l.id', 'k.job_id')} and (e.id is null or (e.status = 'retrying' and e.replay_id is null))))`;
}

/** Reads the job that last took each of the keys. */
export function keyHolderRows(
  store: Store,
  wanted: readonly { queue: string; key: HeldKey | null }[],
): Statement<KeyHolder> {
  const keyed = wanted.filter(({ key }) => key !== null);
  return {
    input: inputOf(keyed, { queue: text(({ queue }) => queue), name: text(({ key }) => key?.name ?? null) }),
    sql: sql`
      select k.queue, k.name, k.job_id as "jobId", k.digest, case when ${isHeld(store.now())} then 1 else 0 end as held
      from input join reprise_keys k on ${equalsInput('k.queue', 'queue')} and ${equalsInput('k.name', 'name')}`,
  };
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
    { input, sql: sql`delete from reprise_keys as k where ${chosen} and not ${isHeld(now)} returning 1` },
    { input, sql: sql`update reprise_keys as k set sweep_at = ${now + SWEEP_AGAIN_MS} where ${chosen} returning 1` },
  ]);
  return due.length === SWEEP_ROWS && swept.some((rows) => rows.length > 0);
}
