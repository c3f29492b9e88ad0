import { type Logger, pino, stdTimeFunctions } from 'pino';
import type { Redactor } from '../core/access/redactor.ts';
import { readThrown } from '../core/jobs/read-thrown.ts';
import { LIMITS } from '../core/limits.ts';
import { counted } from '../core/text/counted.ts';
import type { JobEvent } from '../engine/events.ts';
import type { Api } from '../http/create-api.ts';
import { snakeValue } from '../http/snake-case.ts';
import { INSIDE, type Reprise } from '../library/reprise.ts';
import { LogOutput } from './log-output.ts';

const JOB_LINES = [
  ['succeeded', 'debug', 'job succeeded'],
  ['retrying', 'info', 'job failed and will be retried'],
  ['pending', 'warn', 'job is pending: it needs an operator'],
  ['resolved', 'info', 'entry resolved'],
  ['leaseLost', 'warn', 'lease lost: a worker died or froze'],
] as const;

/** JSON lines on standard error. */
export function createLog(level: string): Logger {
  const formatters = { level: (label: string) => ({ level: label }) };
  const output = new LogOutput((lost, reason) =>
    log.error({ lost }, `${counted(lost, 'log line')} could not be written: ${reason}`),
  );
  const log: Logger = pino({ level, formatters, timestamp: stdTimeFunctions.isoTime }, output);
  return log;
}

/** Logs what happens to jobs, and faults in the background. It never logs a payload. */
export function logEvents(reprise: Reprise, log: Logger): void {
  for (const [name, level, message] of JOB_LINES) {
    if (log.isLevelEnabled(level))
      reprise.on(name, (event: JobEvent) => log[level](snakeValue(event) as object, message));
  }
  reprise.on('breaker', (event) => log[event.state === 'open' ? 'warn' : 'info'](event, `breaker ${event.state}`));
  reprise.on('replayHalted', (event) => log.warn(snakeValue(event) as object, 'replay halted a cause'));
  reprise.on('replayEnded', (event) => log.info(snakeValue(event) as object, 'replay ended'));
  const { redactor } = reprise[INSIDE].engine.runtime;
  reprise.on('error', (error) => {
    const { message, detail, stack } = readThrown(error);
    log.error(
      { code: detail, stack: stack && redactor.clean(stack, LIMITS.stackLength) },
      redactor.clean(message, LIMITS.messageLength),
    );
  });
}

/** Logs operators' changes and the server's own faults, and at `debug` every request. The query is left out. */
export function logRequests(api: Api, log: Logger, redactor: Redactor): Api {
  return async (request, chunks) => {
    const startedAt = performance.now();
    const response = await api(request, chunks);
    const { method, url } = request;
    const { status } = response;
    const level = status >= 500 || (method !== 'GET' && url.includes('/v1/admin/')) ? 'info' : 'debug';
    if (log.isLevelEnabled(level)) {
      log[level](
        {
          method,
          path: redactor.redact(new URL(url).pathname),
          status,
          duration_ms: Math.round(performance.now() - startedAt),
        },
        'request',
      );
    }
    return response;
  };
}
