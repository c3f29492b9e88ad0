import type { Mask, Redactor } from '../core/access/redactor.ts';
import { secretsOfWebhook, type WebhookOptions } from '../core/destinations/webhook-options.ts';
import type { StepOptions } from '../core/destinations/workflow-options.ts';
import { PermanentError } from '../core/jobs/handler-signals.ts';
import { readThrown } from '../core/jobs/read-thrown.ts';
import { permanentError, retryableError } from './faults.ts';

/**
 * Builds the mask that hides secrets in a receiver's replies and in errors from calling it. A receiver may repeat
 * anything that it was sent.
 */
export function maskOfReceiver(options: WebhookOptions, redactor: Redactor): Mask {
  const given = [options.url, ...Object.values(options.headers ?? {})];
  return redactor.forReceiver(secretsOfWebhook(options).possible, given);
}

/**
 * `maskOfReceiver` for a receiver that was found for one attempt. It also hides the URL, and the credentials, which are
 * not added to the redactor because it would then grow with the number of receivers.
 */
export function maskOfEndpoint(options: WebhookOptions, redactor: Redactor): Mask {
  const { href, host, hostname, pathname, search } = new URL(options.url);
  const { credentials, possible } = secretsOfWebhook(options);
  const partsOfUrl = [options.url, href, host, hostname, pathname + search, pathname];
  return redactor.forReceiver([...credentials, ...possible, ...partsOfUrl], []);
}

/**
 * Builds the mask that hides secrets in the output of a workflow's commands. All steps share one mask, because they can
 * pass values to each other in files.
 */
export function maskOfCommands(steps: readonly StepOptions[], redactor: Redactor): Mask {
  const variables = steps.flatMap(({ env = {} }) => Object.entries(env));
  const possible = variables.filter(([name]) => /pass|key/i.test(name)).map(([, value]) => value);
  const words = steps.flatMap(({ command = [], cwd = '' }) => [...command, cwd]);
  return redactor.forReceiver(possible, [...words, ...variables.map(([, value]) => value)]);
}

/** The error of a call, or a masked copy if it holds a secret. */
export function maskError(error: unknown, mask: Mask): unknown {
  const { message, detail } = readThrown(error);
  const masked = mask(message);
  if (masked === message) return error;
  return (error instanceof PermanentError ? permanentError : retryableError)(detail ?? 'ENETWORK', masked);
}
