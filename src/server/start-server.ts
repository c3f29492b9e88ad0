import { issueSetupCode } from '../access/setup.ts';
import { createFirstToken } from '../access/tokens.ts';
import { hasDestination } from '../core/queue-options.ts';
import { RepriseError } from '../core/reprise-error.ts';
import type { Routine } from '../core/routine.ts';
import type { Api } from '../http/create-api.ts';
import { apiOf, createHandler } from '../http/create-handler.ts';
import { respondWithError } from '../http/respond.ts';
import { createReprise } from '../library/create-reprise.ts';
import { INSIDE, type Reprise } from '../library/reprise.ts';
import { readSetupCode } from '../store/queries/setup-code.ts';
import { declareFile, keepVouching } from './declare-file.ts';
import { listen, reachableUrl } from './listen.ts';
import { createLog, logEvents, logRequests } from './log.ts';
import type { Settings } from './settings.ts';

/** How long requests in progress get when the server stops. */
const LAST_REQUESTS_MS = 3000;

const SHORT_TOKEN = 16;

/** A worker goes by its own options, so in the file these reach only a destination. */
const WORKER_OPTIONS = ['retry', 'rateLimit', 'breaker', 'concurrency', 'timeout', 'lease', 'retention'] as const;

/** A server that is running. */
export interface Server {
  /** Null without HTTP. */
  readonly url: string | null;
  /** The admin token, on the start that made it. */
  readonly firstToken: string | null;
  /** The link that sets up the first admin, for as long as there is no user. */
  readonly setupLink: string | null;
  stop(): Promise<void>;
}

/** Runs the API and the workers. The port is taken first, so that a start that fails there has touched nothing. */
export async function startServer(settings: Settings): Promise<Server> {
  const { database, schema, workers, http, host, port, defaults, secrets, adminToken } = settings;
  const log = createLog(settings.logLevel);
  let api: Api = () => respondWithError(new RepriseError('unavailable', 'Reprise is starting.'), () => {});
  const listener = http ? await listen(host, port, (request, chunks) => api(request, chunks)) : null;
  const url = listener?.url ?? null;
  let reprise: Reprise | undefined;
  let vouching: Routine | undefined;
  const stop = async (): Promise<void> => {
    // Not awaited, as a database that is away must not hold up the stop.
    void vouching?.stop();
    await listener?.close(LAST_REQUESTS_MS);
    await reprise?.close({ grace: settings.graceMs });
  };
  try {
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
    vouching = keepVouching(reprise, settings);
    const { engine } = reprise[INSIDE];
    await engine.publish();
    const firstToken = adminToken || !http ? null : await createFirstToken(engine.runtime.store);
    // Only once: an installation that uses only tokens must not print a way to become admin at every start.
    const setupCode =
      http && !(await readSetupCode(engine.runtime.store)) ? await issueSetupCode(engine.runtime.store) : null;
    api = logRequests(apiOf(createHandler(reprise, { accounts: true, adminToken })), log, engine.runtime.redactor);
    if (adminToken && adminToken.length < SHORT_TOKEN)
      log.warn('REPRISE_ADMIN_TOKEN is short enough to guess. Make one with: openssl rand -hex 24');
    log.info({ url, queues: [...settings.queues.keys()] }, 'started');
    return {
      url,
      firstToken,
      setupLink: setupCode && `${url}/#/setup/${setupCode}`,
      async stop() {
        log.info('stopping: running jobs may finish');
        await stop();
        log.info('stopped');
      },
    };
  } catch (error) {
    await stop();
    throw error;
  }
}
