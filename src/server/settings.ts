import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { z } from 'zod';
import { writtenDuration } from '../core/duration.ts';
import { nameSchema } from '../core/name.ts';
import {
  findPipelineProblems,
  type PipelineSettings,
  pipelineNameSchema,
  pipelineOptionsSchema,
} from '../core/pipeline-options.ts';
import {
  type QueueDefaults,
  type QueueSettings,
  queueDefaultsShape,
  queueOptionsSchema,
} from '../core/queue-options.ts';
import { RepriseError } from '../core/reprise-error.ts';
import { strict, validate } from '../core/validate.ts';
import { schemaNameSchema } from '../library/open-driver.ts';
import { readConfigFile } from './config-file.ts';

const DEFAULT_FILE = 'reprise.yaml';

const text = z.string().min(1, 'must not be empty');
const port = z.int('must be a port number').min(0).max(65_535);
const logLevel = z.enum(['debug', 'info', 'warn', 'error', 'silent']);

const fileSchema = strict({
  ...queueDefaultsShape(writtenDuration),
  database: text.optional(),
  schema: schemaNameSchema,
  host: text.optional(),
  port: port.optional(),
  logLevel: logLevel.optional(),
  grace: writtenDuration.optional(),
  queues: z.record(nameSchema, queueOptionsSchema(writtenDuration).nullable()).nullish(),
  pipelines: z.record(pipelineNameSchema, pipelineOptionsSchema).nullish(),
}).superRefine(({ queues, pipelines }, context) => {
  const all = Object.entries(pipelines ?? {});
  all.forEach(([name, options], index) => {
    const problems = findPipelineProblems(name, options, Object.keys(queues ?? {}), all.slice(0, index));
    if (options.writeKey === undefined) problems.push({ path: [], message: 'needs a writeKey' });
    for (const { path, message } of problems)
      context.addIssue({ code: 'custom', path: ['pipelines', name, ...path], message });
  });
});

/** What the command line can set. */
export interface Flags {
  readonly config?: string;
  readonly database?: string;
  readonly schema?: string;
  readonly workers?: boolean;
  readonly http?: boolean;
  readonly host?: string;
  readonly port?: string;
  readonly logLevel?: string;
}

/** Everything that the server runs on. */
export interface Settings {
  readonly database: string;
  readonly schema: string | undefined;
  readonly workers: boolean;
  readonly http: boolean;
  readonly host: string;
  readonly port: number;
  readonly logLevel: z.output<typeof logLevel>;
  readonly graceMs: number | undefined;
  readonly adminToken: string | undefined;
  readonly defaults: QueueDefaults<number>;
  readonly queues: ReadonlyMap<string, QueueSettings | null>;
  readonly pipelines: ReadonlyMap<string, PipelineSettings>;
  readonly secrets: readonly string[];
}

/** Flags win over variables, and those over the file. */
export function readSettings(flags: Flags, env: NodeJS.ProcessEnv): Settings {
  const { workers = true, http = true } = flags;
  if (!workers && !http)
    throw new RepriseError('invalid_input', 'With --no-workers and --no-http there is nothing to run.');
  const path = flags.config ?? (existsSync(DEFAULT_FILE) ? DEFAULT_FILE : null);
  const { config, secrets } =
    path === null ? { config: fileSchema.parse({}), secrets: [] } : readConfigFile(path, fileSchema, env);
  const { lease, retention, resolvedRetention, maxPayloadBytes } = config;

  function given<Value>(
    name: Exclude<keyof Flags, 'config' | 'workers' | 'http'>,
    schema: z.ZodType<Value>,
  ): Value | undefined {
    const words = name.split(/(?=[A-Z])/);
    const variable = `REPRISE_${words.join('_').toUpperCase()}`;
    if (flags[name] !== undefined) return validate(schema, flags[name], `--${words.join('-').toLowerCase()}`);
    return env[variable] ? validate(schema, env[variable], variable) : undefined;
  }

  const adminToken = env.REPRISE_ADMIN_TOKEN?.trim() || undefined;
  return {
    database: given('database', text) ?? besideFile(config.database ?? 'reprise.db', path),
    schema: given('schema', schemaNameSchema) ?? config.schema,
    workers,
    http,
    host: given('host', text) ?? config.host ?? '127.0.0.1',
    port:
      given('port', z.string().regex(/^\d+$/, 'must be a port number').transform(Number).pipe(port)) ??
      config.port ??
      7373,
    logLevel: given('logLevel', logLevel) ?? config.logLevel ?? 'info',
    graceMs: config.grace,
    adminToken,
    defaults: { lease, retention, resolvedRetention, maxPayloadBytes },
    queues: new Map(Object.entries(config.queues ?? {})),
    pipelines: new Map(Object.entries(config.pipelines ?? {})),
    secrets: adminToken ? [...secrets, adminToken] : secrets,
  };
}

/** A database that the file names is found from the file, so that it does not depend on where the server is started. */
function besideFile(database: string, file: string | null): string {
  return file === null || database.includes('://') || database === ':memory:'
    ? database
    : resolve(dirname(file), database);
}
