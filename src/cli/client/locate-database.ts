import { existsSync, readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { Lexer } from 'yaml';
import { z } from 'zod';
import { nameSchema } from '../../core/name.ts';
import { validate } from '../../core/validate.ts';
import { isPostgresUrl, schemaNameSchema } from '../../library/open-driver.ts';
import { readConfigFile } from '../../server/config-file.ts';
import { misuse } from '../failure.ts';

/** The configuration file, unless `--config` names another. */
export const CONFIG_FILE = 'reprise.yaml';

/** Marks the place of an environment variable that is not set. A real variable cannot contain this character. */
const UNSET = '\0';

/** The flags that choose a database. */
export interface DatabaseFlags {
  readonly config?: string;
  readonly database?: string;
  readonly schema?: string;
}

/** A database, and the queues that its configuration file gives it. */
export interface Location {
  readonly database: string;
  readonly schema: string | undefined;
  readonly queues: readonly string[];
}

const outlineSchema = z.object({
  database: z.string().optional(),
  schema: z.string().optional(),
  queues: z.record(z.string(), z.unknown()).nullish(),
});

/** Finds the database as `serve` does, but needs no variable that only a destination uses. */
export function locateDatabase(flags: DatabaseFlags, env: NodeJS.ProcessEnv): Location {
  if (flags.database === '') throw misuse('--database must not be empty.');
  const file = flags.config ?? (existsSync(CONFIG_FILE) ? CONFIG_FILE : null);
  const outline = file === null ? {} : readOutline(file, flags, env);
  const fromFile = (name: 'database' | 'schema'): string | undefined => {
    const variable = outline[name]?.split(UNSET)[1];
    if (variable === undefined) return outline[name];
    throw misuse(`${file} takes its ${name} from the variable ${variable}, which is not set.`);
  };
  const beside = (database = 'reprise.db'): string =>
    database.includes('://') ? database : resolve(dirname(file ?? '.'), database);

  const database = flags.database ?? (env.REPRISE_DATABASE || beside(fromFile('database')));
  // Use the file's queues only if `--config` named the file, or if the database is the one that `serve` would use with
  // it. A file that happens to be in this folder must not add queues to another database.
  const usual = env.REPRISE_DATABASE || beside(outline.database);
  const applies = flags.config !== undefined || resolve(database) === resolve(usual);
  const schema = flags.schema ?? (env.REPRISE_SCHEMA || fromFile('schema'));
  const names = applies ? Object.keys(outline.queues ?? {}) : [];
  return {
    database,
    schema: validate(schemaNameSchema, schema, 'schema'),
    queues: names.filter((name) => nameSchema.safeParse(name).success),
  };
}

function readOutline(file: string, flags: DatabaseFlags, env: NodeJS.ProcessEnv): z.output<typeof outlineSchema> {
  try {
    const standIns = requiredVariables(file).map((name) => [name, env[name] || UNSET + name + UNSET]);
    return readConfigFile(file, outlineSchema, { ...env, ...Object.fromEntries(standIns) }).config;
  } catch (error) {
    // A broken file must not keep an operator from a database that they have named.
    if (flags.config === undefined && flags.database !== undefined) return {};
    throw error;
  }
}

/** The variables that the file uses with no default, outside its comments. */
function requiredVariables(file: string): string[] {
  try {
    const tokens = [...new Lexer().lex(readFileSync(file, 'utf8').replace(/\r\n?/g, '\n'))];
    return tokens.flatMap((token) => (token.startsWith('#') ? [] : (token.match(/(?<=\$\{)\w+(?=\})/g) ?? [])));
  } catch {
    // Ignore the error here. `readConfigFile` reads the same file next and reports the problem.
    return [];
  }
}

/** A database's name to show in messages, without any password. */
export function nameOfDatabase({ database, schema }: Omit<Location, 'queues'>): string {
  if (!isPostgresUrl(database)) return /:.*@|password=/i.test(database) ? 'the database' : resolve(database);
  const url = URL.parse(database);
  if (!url || `${url.pathname}${url.hash}`.includes('@')) return 'the PostgreSQL database';
  return `postgres://${url.host}${url.pathname} (schema ${schema ?? url.searchParams.get('schema') ?? 'reprise'})`;
}
