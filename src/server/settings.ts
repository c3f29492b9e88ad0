import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { z } from 'zod';
import { NEEDS_OIDC, type OidcOptions, oidcSchema } from '../core/access/oidc-options.ts';
import { httpUrlSchema } from '../core/destinations/webhook-options.ts';
import { writtenDuration } from '../core/duration.ts';
import { nameSchema, queueNameSchema } from '../core/name.ts';
import {
  type ChannelSettings,
  channelNameSchema,
  channelOptionsSchema,
} from '../core/notifications/channel-options.ts';
import {
  type PipelineSettings,
  pipelineNameSchema,
  pipelineOptionsSchema,
} from '../core/pipelines/pipeline-options.ts';
import {
  type QueueDefaults,
  type QueueSettings,
  queueDefaultsShape,
  queueOptionsSchema,
} from '../core/queues/queue-options.ts';
import { RepriseError } from '../core/reprise-error.ts';
import { type ScheduleOptions, scheduleOptionsSchema } from '../core/schedules/schedule-options.ts';
import { strict, validate } from '../core/validate.ts';
import { schemaNameSchema } from '../library/open-driver.ts';
import { checkReferences } from './check-references.ts';
import { readConfigFile } from './config-file.ts';

const DEFAULT_FILE = 'reprise.yaml';

const text = z.string().min(1, 'must not be empty');
const port = z.int('must be a port number').min(0).max(65_535);
const writtenPort = z.string().regex(/^\d+$/, 'must be a port number').transform(Number).pipe(port);
const logLevel = z.enum(['debug', 'info', 'warn', 'error', 'silent']);

const fileSchema = strict({
  ...queueDefaultsShape(writtenDuration),
  database: text.optional(),
  schema: schemaNameSchema,
  host: text.optional(),
  port: port.optional(),
  logLevel: logLevel.optional(),
  grace: writtenDuration.optional(),
  auditRetention: writtenDuration.optional(),
  publicUrl: httpUrlSchema.optional(),
  oidc: oidcSchema.optional(),
  passwordSignIn: z.boolean().optional(),
  queues: z.record(queueNameSchema, queueOptionsSchema(writtenDuration).nullable()).nullish(),
  pipelines: z.record(pipelineNameSchema, pipelineOptionsSchema).nullish(),
  channels: z.record(channelNameSchema, channelOptionsSchema(writtenDuration)).nullish(),
  schedules: z.record(nameSchema, scheduleOptionsSchema).nullish(),
})
  .superRefine(checkReferences)
  .refine(({ oidc, passwordSignIn }) => oidc || passwordSignIn !== false, {
    path: ['passwordSignIn'],
    error: NEEDS_OIDC,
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
  readonly healthPort?: string;
  readonly logLevel?: string;
}

/** Everything that the server runs on. */
export interface Settings {
  /** The path of the configuration file, or null if there is none. */
  readonly file: string | null;
  readonly publicUrl: string | undefined;
  readonly database: string;
  readonly schema: string | undefined;
  readonly workers: boolean;
  readonly http: boolean;
  readonly host: string;
  readonly port: number;
  /** A port for the health checks alone. It is not in the file, which several processes on a machine may share. */
  readonly healthPort: number | undefined;
  readonly logLevel: z.output<typeof logLevel>;
  readonly graceMs: number | undefined;
  readonly adminToken: string | undefined;
  readonly oidc: OidcOptions | undefined;
  readonly passwordSignIn: boolean;
  readonly defaults: QueueDefaults<number> & { readonly auditRetention?: number };
  readonly queues: ReadonlyMap<string, QueueSettings | null>;
  readonly pipelines: ReadonlyMap<string, PipelineSettings>;
  readonly channels: ReadonlyMap<string, ChannelSettings>;
  readonly schedules: ReadonlyMap<string, ScheduleOptions>;
  readonly secrets: readonly string[];
  /** The other values that the file took from the environment. */
  readonly variables: readonly string[];
}

/** Reads the server's settings. A flag overrides an environment variable, and a variable overrides the file. */
export function readSettings(flags: Flags, env: NodeJS.ProcessEnv): Settings {
  const { workers = true, http = true } = flags;
  if (!workers && !http)
    throw new RepriseError('invalid_input', 'With --no-workers and --no-http there is nothing to run.');
  const path = flags.config ?? (existsSync(DEFAULT_FILE) ? DEFAULT_FILE : null);
  const { config, secrets } =
    path === null
      ? { config: fileSchema.parse({}), secrets: { credentials: [], possible: [] } }
      : readConfigFile(path, fileSchema, env);
  const { lease, retention, resolvedRetention, discardedRetention, auditRetention, maxPayloadBytes } = config;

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
    file: path,
    publicUrl: config.publicUrl,
    database: given('database', text) ?? besideFile(config.database ?? 'reprise.db', path),
    schema: given('schema', schemaNameSchema) ?? config.schema,
    workers,
    http,
    host: given('host', text) ?? config.host ?? '127.0.0.1',
    port: given('port', writtenPort) ?? config.port ?? 7373,
    healthPort: given('healthPort', writtenPort),
    logLevel: given('logLevel', logLevel) ?? config.logLevel ?? 'info',
    graceMs: config.grace,
    adminToken,
    oidc: config.oidc,
    passwordSignIn: validate(
      z.stringbool('must be true or false'),
      env.REPRISE_PASSWORD_SIGN_IN || String(config.passwordSignIn ?? true),
      'REPRISE_PASSWORD_SIGN_IN',
    ),
    defaults: { lease, retention, resolvedRetention, discardedRetention, auditRetention, maxPayloadBytes },
    queues: new Map(Object.entries(config.queues ?? {}).map(([name, queue]) => [name, runBesideFile(queue, path)])),
    pipelines: new Map(Object.entries(config.pipelines ?? {})),
    channels: new Map(Object.entries(config.channels ?? {})),
    schedules: new Map(Object.entries(config.schedules ?? {})),
    secrets: adminToken ? [...secrets.credentials, adminToken] : secrets.credentials,
    variables: secrets.possible,
  };
}

/**
 * Resolves a SQLite path relative to the configuration file, so that it does not depend on where the server is started.
 */
function besideFile(database: string, file: string | null): string {
  return file === null || database.includes('://') || database === ':memory:'
    ? database
    : resolve(dirname(file), database);
}

/** Resolves the working directory of each workflow command relative to the configuration file. */
function runBesideFile(queue: QueueSettings | null, file: string | null): QueueSettings | null {
  if (!queue?.steps || file === null) return queue;
  const steps = queue.steps.map((step) =>
    step.command ? { ...step, cwd: resolve(dirname(file), step.cwd ?? '.') } : step,
  );
  return { ...queue, steps };
}
