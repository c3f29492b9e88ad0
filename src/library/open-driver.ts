import { z } from 'zod';
import { RepriseError } from '../core/reprise-error.ts';
import { validate } from '../core/validate.ts';
import { BUNDLER_ADVICE } from '../store/bundler-advice.ts';
import type { Driver } from '../store/driver.ts';
import type { PostgresPool, SqliteHandle } from '../store/handles.ts';
import { splitHosts } from '../store/postgres/server-urls.ts';

/** Where an instance keeps its data. */
export interface DatabaseOptions {
  /**
   * The path of a SQLite file (created if it is missing), a `postgres://` URL, your own `pg` pool, or your own
   * `better-sqlite3` database, whose file then holds Reprise's tables beside yours.
   */
  database?: string | PostgresPool | SqliteHandle | undefined;
  /** The PostgreSQL schema of Reprise's tables. Default: the URL's `?schema=`, else `reprise`. */
  schema?: string | undefined;
}

export const schemaNameSchema: z.ZodType<string | undefined, string | undefined> = z
  .string()
  .regex(/^[A-Za-z_]\w{0,62}$/, 'must be up to 63 letters, digits and underscores, and not start with a digit')
  .regex(/^(?!pg_)/, 'must not start with pg_, which PostgreSQL keeps for itself')
  .optional();

export const databaseSchema = z.custom<NonNullable<DatabaseOptions['database']>>(
  (value) => (typeof value === 'string' ? value !== '' : isPool(value) || 'pragma' in Object(value)),
  'must be a path, a postgres:// URL, a pg.Pool or a better-sqlite3 database',
);

export function isPostgresUrl(database: string): boolean {
  return /^postgres(ql)?:\/\//i.test(database);
}

/** Opens the driver that the options call for, and loads no other. `now` replaces the database's clock. */
export async function openDriver(
  { database = 'reprise.db', schema }: DatabaseOptions,
  now?: () => number,
): Promise<Driver> {
  if (isPool(database) || (typeof database === 'string' && isPostgresUrl(database))) {
    const { postgresDriver } = await import('../store/postgres/postgres-driver.ts').catch(explainLoadError);
    const inUrl = typeof database === 'string' ? readUrl(database).searchParams.get('schema') : null;
    return postgresDriver(
      database,
      schema ?? validate(schemaNameSchema, inUrl ?? undefined, 'schema in the URL') ?? 'reprise',
      now,
    );
  }
  // This looks like a malformed PostgreSQL connection string. If it were treated as a SQLite path, the password would
  // appear in a file's name or in an error.
  if (typeof database === 'string' && /^\W*(jdbc:)?postgres(ql)?:|(^|[\s;])(host|dbname|password)=/i.test(database))
    throw malformedUrl();
  const scheme = typeof database === 'string' && /^([a-z][a-z\d+.-]+):\/\//i.exec(database)?.[1];
  if (scheme) {
    throw new RepriseError(
      'cannot_open',
      `Reprise cannot open a ${scheme}:// URL. Give a postgres:// URL or the path of a SQLite file.`,
    );
  }
  const { sqliteDriver } = await import('../store/sqlite/sqlite-driver.ts').catch(explainLoadError);
  return sqliteDriver(database, now);
}

/** The password in a database URL, to be kept out of everything that is stored or logged. */
export function secretsOfDatabase(database: DatabaseOptions['database']): string[] {
  const url = typeof database === 'string' && isPostgresUrl(database) ? readUrl(database) : null;
  // A password that is also the user's or the database's name is no secret, and masking it would garble errors.
  const password = url && ![url.username, url.pathname.slice(1)].includes(url.password) ? url.password : '';
  return [password, unescape(password), url?.searchParams.get('password') ?? ''];
}

/** Parses a database URL. If it names several hosts, the result has only the first. */
function readUrl(database: string): URL {
  return splitHosts(database).map(readOneHost)[0] as URL;
}

function readOneHost(database: string): URL {
  // PostgreSQL's URLs may have a user and no host, as for a Unix socket.
  const url = URL.parse(database) ?? URL.parse(database.replace('@/', '@localhost/'));
  // An @ in the path or the fragment means that the password has an unescaped character, which was read as the end of
  // the host.
  if (!url || `${url.pathname}${url.hash}`.includes('@')) throw malformedUrl();
  return url;
}

function malformedUrl(): RepriseError {
  return new RepriseError(
    'cannot_open',
    'The database URL is malformed. Write postgres://user:password@host:port/database, and percent-encode any / ? # or @ in the password.',
  );
}

/** The databases' packages are CommonJS, which cannot load Node's modules from inside an ESM bundle made by esbuild. */
function explainLoadError(cause: Error): never {
  if (!cause.message.startsWith('Dynamic require of')) throw cause;
  const message = `The database's driver cannot be loaded from this bundle (${cause.message}). ${BUNDLER_ADVICE}`;
  throw new RepriseError('cannot_open', message, { cause });
}

function isPool(value: unknown): value is PostgresPool {
  return 'totalCount' in Object(value);
}
