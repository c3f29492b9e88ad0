import type { Logger } from 'pino';
import { issueSetupCode } from '../access/setup.ts';
import { createFirstToken } from '../access/tokens.ts';
import type { PeriodicTask } from '../core/periodic-task.ts';
import { hasDestination } from '../core/queues/queue-options.ts';
import type { Api } from '../http/create-api.ts';
import { apiOf, createHandler } from '../http/create-handler.ts';
import { createReprise } from '../library/create-reprise.ts';
import { INSIDE, type Reprise } from '../library/reprise.ts';
import { readSetupCode } from '../store/queries/access/setup-code.ts';
import { closeRemovedQueues } from './close-removed-queues.ts';
import { declareFile, startFileHeartbeat } from './declare-file.ts';
import { notServing, onlyHealthChecks } from './health-api.ts';
import { type Listener, listen, reachableUrl } from './listen.ts';
import { createLog, logEvents, logRequests } from './log.ts';
import { reapOrphans } from './reap-orphans.ts';
import type { Settings } from './settings.ts';

/** How long requests in progress get when the server stops. */
const LAST_REQUESTS_MS = 3000;

/** How long the last health checks and refusals get when the ports close. */
const LAST_ANSWERS_MS = 500;

const SHORT_TOKEN = 16;

const CANNOT_REAP =
  'ended processes will stay as zombies: install the optional package koffi, or run under an init, as with docker run --init';

/**
 * Options that have no effect in the file unless the queue has a destination there. A worker in the user's code uses
 * its own options.
 */
const WORKER_OPTIONS = ['retry', 'rateLimit', 'breaker', 'concurrency', 'timeout', 'lease', 'retention'] as const;

/** A server that is running. */
export interface Server {
  /** Null without HTTP. */
  readonly url: string | null;
  /** Null without a health port. */
  readonly healthUrl: string | null;
  readonly log: Logger;
  /** The admin token if this start created it, and otherwise null. */
  readonly firstToken: string | null;
  /** The link that sets up the first admin, for as long as there is no user. */
  readonly setupLink: string | null;
  /** `signal` is for the log. */
  stop(signal?: NodeJS.Signals): Promise<void>;
}

/** Runs the API and the workers. The ports are taken first, so that a start that fails there has touched nothing. */
export async function startServer(settings: Settings): Promise<Server> {
  const { database, schema, workers, http, host, port, healthPort, defaults, secrets, adminToken } = settings;
  const { oidc, passwordSignIn } = settings;
  const log = createLog(settings.logLevel);
  let api = notServing('starting');
  const currentApi: Api = (request, chunks) => api(request, chunks);
  let listener: Listener | undefined;
  let health: Listener | undefined;
  let reprise: Reprise | undefined;
  let fileHeartbeat: PeriodicTask | undefined;
  let queueCloser: PeriodicTask | undefined;
  const stop = async (): Promise<void> => {
    // This is not awaited, because an unreachable database must not delay the stop.
    void fileHeartbeat?.stop();
    void queueCloser?.stop();
    api = notServing('stopping');
    reprise?.[INSIDE].engine.pull.close();
    try {
      await listener?.finishRequests(LAST_REQUESTS_MS);
      await reprise?.close({ grace: settings.graceMs });
    } finally {
      // The ports close last. A supervisor that found /healthz failing would kill the jobs that are finishing.
      await Promise.all([listener?.close(LAST_ANSWERS_MS), health?.close(LAST_ANSWERS_MS)]);
    }
  };
  try {
    if (process.pid === 1) await reapOrphans().catch((error) => log.warn({ error: error.message }, CANNOT_REAP));
    if (http) listener = await listen(host, port, currentApi);
    if (healthPort !== undefined)
      health = await listen(host, healthPort, onlyHealthChecks(currentApi), '--health-port');
    const [url, healthUrl] = [listener?.url ?? null, health?.url ?? null];
    const publicUrl = settings.publicUrl ?? reachableUrl(host, url === null ? port : Number(new URL(url).port || 80));
    reprise = await createReprise({ ...defaults, database, schema, workers, secrets, publicUrl });
    reprise[INSIDE].engine.runtime.redactor.addVariables(settings.variables);
    logEvents(reprise, log);
    for (const [queue, options] of settings.queues) {
      reprise.queue(queue, options ?? undefined);
      const unused =
        options && hasDestination(options) ? [] : WORKER_OPTIONS.filter((name) => options?.[name] !== undefined);
      if (unused.length > 0)
        log.warn(
          { queue, options: unused },
          'no destination here: give these options to the worker that runs this queue',
        );
    }
    for (const [name, options] of settings.pipelines) reprise.pipeline(name, options);
    await declareFile(reprise, settings);
    fileHeartbeat = startFileHeartbeat(reprise, settings);
    const { engine } = reprise[INSIDE];
    await engine.publish();
    queueCloser = await closeRemovedQueues(engine.runtime, settings, (queue) =>
      log.warn({ queue }, 'no longer in the configuration file, so it takes no new jobs: see "reprise queues delete"'),
    );
    const firstToken = adminToken || !http ? null : await createFirstToken(engine.runtime.store);
    // Issue a setup code only once. Otherwise an installation that uses only tokens would print a link that creates an
    // admin at every start.
    const setupCode =
      http && passwordSignIn && !(await readSetupCode(engine.runtime.store))
        ? await issueSetupCode(engine.runtime.store)
        : null;
    api = logRequests(
      apiOf(createHandler(reprise, { accounts: true, adminToken, oidc, passwordSignIn })),
      log,
      engine.runtime.redactor,
    );
    if (adminToken && adminToken.length < SHORT_TOKEN)
      log.warn('REPRISE_ADMIN_TOKEN is short enough to guess. Make one with: openssl rand -hex 24');
    log.info({ url, health_url: health?.url, queues: [...settings.queues.keys()] }, 'started');
    return {
      url,
      healthUrl,
      log,
      firstToken,
      setupLink: setupCode && `${url}/#/setup/${setupCode}`,
      async stop(signal) {
        log.info({ signal }, 'stopping: running jobs may finish');
        await stop();
        log.info('stopped');
      },
    };
  } catch (error) {
    await stop();
    throw error;
  }
}
