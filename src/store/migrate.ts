import sql, { raw } from 'sql-template-tag';
import { RepriseError } from '../core/reprise-error.ts';
import type { Dialect } from './driver.ts';
import { maskStoredCards } from './mask-stored-cards.ts';
import { firstSchema } from './migrations/001-first-schema.ts';
import { flowControl } from './migrations/002-flow-control.ts';
import { access } from './migrations/003-access.ts';
import { incidents } from './migrations/004-incidents.ts';
import { schedules } from './migrations/005-schedules.ts';
import { recentEntries } from './migrations/006-recent-entries.ts';
import { compactIndexes } from './migrations/007-compact-indexes.ts';
import { stateAndBlame } from './migrations/008-state-and-blame.ts';
import { placement } from './migrations/009-placement.ts';
import { causeReplies } from './migrations/010-cause-replies.ts';
import { successorsAndProgress } from './migrations/011-successors-and-progress.ts';
import { jobSteps } from './migrations/012-steps.ts';
import { recovery } from './migrations/013-recovery.ts';
import { keyPaths } from './migrations/014-key-paths.ts';
import { closedQueues } from './migrations/015-closed-queues.ts';
import { groups } from './migrations/016-groups.ts';
import { placementFilters } from './migrations/017-placement-filters.ts';
import { bridges } from './migrations/018-bridges.ts';
import { scopes } from './migrations/019-scopes.ts';
import { signOn } from './migrations/020-sign-on.ts';
import { erasure } from './migrations/021-erasure.ts';
import { unlessConflict } from './retry-on-conflict.ts';
import type { Store } from './store.ts';

/** A migration's version is its position in this list, counted from 1. A released migration never changes. */
const MIGRATIONS: readonly ((dialect: Dialect) => string[])[] = [
  firstSchema,
  flowControl,
  access,
  incidents,
  schedules,
  recentEntries,
  compactIndexes,
  stateAndBlame,
  placement,
  causeReplies,
  successorsAndProgress,
  jobSteps,
  recovery,
  keyPaths,
  closedQueues,
  groups,
  placementFilters,
  bridges,
  scopes,
  signOn,
  erasure,
];

export const SCHEMA_VERSION: number = MIGRATIONS.length;

const VERSIONS = sql`create table if not exists reprise_migrations (version integer primary key)`;

/** Brings the schema up to date. Any number of processes may do so at once: each migration runs in just one. */
export async function migrate(store: Store): Promise<void> {
  const current = await readVersion(store);
  if (current > SCHEMA_VERSION) throw newerSchema(current, 'Upgrade Reprise.');
  for (const [index, migration] of MIGRATIONS.entries()) {
    if (index < current) continue;
    // SQL cannot recognise a card number. This comes before the migration, so that it is repeated after a crash.
    if (migration === erasure && current > 0) await maskStoredCards(store);
    const claim = sql`insert into reprise_migrations (version) values (${index + 1}) on conflict do nothing`;
    const steps = migration(store.dialect).map((step) => ({ sql: raw(step) }));
    await unlessConflict(store.migrate([{ sql: VERSIONS }, { sql: claim, mustMatch: true }, ...steps]));
  }
}

/** Throws if another process has migrated the database to a schema that this one does not know. */
export async function requireKnownSchema(store: Store): Promise<void> {
  const current = await readLatestMigration(store);
  if (current > SCHEMA_VERSION)
    throw newerSchema(current, 'This process has stopped running jobs and schedules. Upgrade Reprise, and restart it.');
}

function newerSchema(version: number, advice: string): RepriseError {
  return new RepriseError(
    'newer_schema',
    `The database has schema version ${version}, and this Reprise knows only up to ${SCHEMA_VERSION}. ${advice}`,
  );
}

/**
 * Reads the schema version without writing, so that a role that may not change the schema can use an up-to-date
 * database.
 */
async function readVersion(store: Store): Promise<number> {
  if ((await store.rows({ sql: store.dialect.hasTable('reprise_migrations') })).length === 0) return 0;
  return readLatestMigration(store);
}

async function readLatestMigration(store: Store): Promise<number> {
  const [row] = await store.rows<{ version: number | null }>({
    sql: sql`select max(version) as version from reprise_migrations`,
  });
  return row?.version ?? 0;
}
