import { existsSync } from 'node:fs';
import { hostname, userInfo } from 'node:os';
import { setImmediate } from 'node:timers/promises';
import { createReprise } from '../../library/create-reprise.ts';
import { isPostgresUrl, openDriver } from '../../library/open-driver.ts';
import { INSIDE, type Reprise } from '../../library/reprise.ts';
import { readSettings, type Settings } from '../../server/settings.ts';
import { AUTHORITY } from '../../store/queries/queues/queues.ts';
import { Store } from '../../store/store.ts';
import { Failure, misuse, toFailure } from '../failure.ts';
import { note } from '../terminal/output.ts';
import type { Endpoint } from './client.ts';
import { type DatabaseFlags, type Location, locateDatabase, nameOfDatabase } from './locate-database.ts';

/**
 * Runs the server's request handler in this process, on an existing database. The caller gets the admin role, because
 * anyone who can open the database can already change it.
 */
export async function databaseEndpoint(flags: DatabaseFlags, env: NodeJS.ProcessEnv): Promise<Endpoint> {
  const location = locateDatabase(flags, env);
  await requireInstallation(location);
  // The API's code is loaded while the database is being opened.
  const [reprise, { createHandler }] = await Promise.all([
    openInstance(location, flags, env),
    setImmediate().then(() => import('../../http/create-handler.ts')),
  ]);
  const identity = { name: `${userName()}@${hostname()}`, role: 'admin' } as const;
  const handler = createHandler(reprise, { authorize: () => identity });
  return {
    name: nameOfDatabase(location),
    fetch: (path, init) => handler(new Request(`http://localhost${path}`, init)),
    close: () => reprise.close(),
  };
}

/** Opens or creates the database, as an instance that knows the file's queues and never runs a job. */
export async function openInstance(location: Location, flags: DatabaseFlags, env: NodeJS.ProcessEnv): Promise<Reprise> {
  const { database, schema, queues } = location;
  const settings = queues.length > 0 ? completeSettings(flags, env) : null;
  const options = { ...settings?.defaults, secrets: settings?.secrets, database, schema };
  const reprise = await createReprise({ ...options, background: false, workers: false });
  reprise.on('error', (error) => note(`reprise: ${toFailure(error).message}`));
  // Declare the queues with the lowest authority, so that the CLI never overwrites the options that a server has
  // stored.
  for (const name of queues)
    reprise[INSIDE].engine.runtime.queues.declare(name, settings?.queues.get(name) ?? {}, AUTHORITY.mentioned);
  return reprise;
}

/**
 * Reads the whole configuration. Returns null if that fails, for example because a secret's variable is not set in this
 * shell. The caller then declares the queues by name only.
 */
function completeSettings({ config }: DatabaseFlags, env: NodeJS.ProcessEnv): Settings | null {
  try {
    return readSettings({ config }, env);
  } catch {
    return null;
  }
}

/**
 * Throws unless the database already exists. Opening would create it, and a mistyped name would then look like an empty
 * DLQ.
 */
async function requireInstallation(location: Location): Promise<void> {
  const { database, schema } = location;
  if (isPostgresUrl(database)) {
    const store = new Store(await openDriver({ database, schema }));
    const found = await store.rows({ sql: store.dialect.hasTable('reprise_migrations') }).finally(() => store.close());
    if (found.length > 0) return;
  } else if (existsSync(database)) {
    const { openSource } = await import('../../store/transfer/open-source.ts');
    openSource(database, { alone: false }).close();
    return;
  } else if (database.includes('://')) {
    throw misuse('A database is a SQLite file or a postgres:// URL. For a server, use --url.');
  }
  const advice = 'Name one with --database, or a server with --url. "reprise init" makes a new one.';
  throw new Failure('cannot_open', `There is no Reprise database at ${nameOfDatabase(location)}.\n${advice}`);
}

function userName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container may run as a user that has no name.
    return `uid-${process.getuid?.()}`;
  }
}
