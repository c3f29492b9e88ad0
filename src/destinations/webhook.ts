import { createHmac } from 'node:crypto';
import type { Mask, Redactor } from '../core/access/redactor.ts';
import type { Destination } from '../core/destinations/destination.ts';
import {
  basicCredentialsOf,
  secretsOfWebhook,
  signingKeyOf,
  type WebhookOptions,
} from '../core/destinations/webhook-options.ts';
import type { Abortable } from '../core/jobs/abortable.ts';
import type { Job } from '../core/jobs/job.ts';
import { RunningJob } from '../engine/jobs/running-job.ts';
import { currentTraceparent } from '../engine/jobs/tracing.ts';
import { permanentError, retryableError } from './faults.ts';
import { maskError, maskOfReceiver } from './receiver-mask.ts';
import { readRetryAfter } from './retry-after.ts';
import type { HttpReply, OpenTransport, Transport } from './transport.ts';

/** The default for every kind of webhook: a queue's, a workflow step's and a notification channel's. */
const PERMANENT_STATUSES = [400, 405, 410, 413, 415, 422];

/** Posts each payload's bytes to a URL. */
export function webhookDestination(
  options: WebhookOptions,
  openTransport: OpenTransport,
  redactor: Redactor,
): Destination {
  const webhook = new Webhook(options, openTransport, redactor);
  return {
    kind: 'webhook',
    secrets: secretsOfWebhook(options).credentials,
    deliver: (job) => webhook.post(job, job.deliveryId, job.payloadText),
    // Load the HTTP client early. If the first delivery loaded it, the first rate-limited requests would all wait for
    // that and then be sent at once.
    open: () => webhook.prepare(),
    close: () => webhook.close(),
  };
}

/** One receiver. Requests are signed as Standard Webhooks describes when there is a secret. */
export class Webhook {
  readonly #transport: Transport;
  readonly #path: string;
  readonly #key: Buffer | null;
  readonly #headers: Readonly<Record<string, string>>;
  readonly #permanentStatuses: readonly number[];
  readonly #mask: Mask;

  constructor(options: WebhookOptions, openTransport: OpenTransport, redactor: Redactor, maskOf = maskOfReceiver) {
    const url = new URL(options.url);
    const credentials = basicCredentialsOf(url);
    this.#transport = openTransport(url, options.tls);
    this.#path = url.pathname + url.search;
    this.#mask = maskOf(options, redactor);
    this.#key = options.secret === undefined ? null : Buffer.from(signingKeyOf(options.secret), 'base64');
    this.#permanentStatuses = options.permanentStatuses ?? PERMANENT_STATUSES;
    this.#headers = {
      'content-type': 'application/json',
      'user-agent': 'Reprise',
      ...(credentials && { authorization: credentials }),
      ...Object.fromEntries(Object.entries(options.headers ?? {}).map(([name, value]) => [name.toLowerCase(), value])),
    };
  }

  /** Posts `body` as the message `id`, keeps the reply in the job's history, and throws unless it is a 2xx. */
  async post(job: Job, id: string, body: string, work: Abortable = RunningJob.abortable(job)): Promise<void> {
    const timestamp = String(Math.floor(Date.now() / 1000));
    const headers: Record<string, string> = {
      ...this.#headers,
      'webhook-id': id,
      'webhook-timestamp': timestamp,
      'reprise-attempt': String(job.attempt),
    };
    const traceparent = currentTraceparent();
    if (traceparent) headers.traceparent = traceparent;
    if (this.#key) {
      const signature = createHmac('sha256', this.#key).update(`${id}.${timestamp}.`).update(body).digest('base64');
      headers['webhook-signature'] = `v1,${signature}`;
    }
    let reply: HttpReply;
    try {
      reply = await this.#transport.post(this.#path, headers, body, work);
    } catch (error) {
      throw maskError(error, this.#mask);
    }
    job.recordResponse(reply.status, this.#mask(reply.body));
    if (reply.status < 200 || reply.status > 299) throw faultOf(reply, this.#permanentStatuses, this.#mask);
  }

  prepare(): void {
    this.#transport.prepare?.();
  }

  async close(): Promise<void> {
    await this.#transport.close();
  }
}

function faultOf(reply: HttpReply, permanentStatuses: readonly number[], mask: Mask): Error {
  const { status } = reply;
  const location = status < 400 ? reply.header('location') : undefined;
  const message = `The receiver answered HTTP ${status}${location ? `, a redirect to ${mask(location)}, which is not followed` : ''}`;
  if (permanentStatuses.includes(status)) return permanentError(status, message);
  return retryableError(status, message, readRetryAfter(reply.header('retry-after'), Date.now()));
}
