import type { Mask, Redactor } from '../core/access/redactor.ts';
import { listSecrets } from '../core/access/secret-list.ts';
import type { Destination } from '../core/destinations/destination.ts';
import { basicCredentialsOf, secretsOfWebhook, type WebhookOptions } from '../core/destinations/webhook-options.ts';
import type { Abortable } from '../core/jobs/abortable.ts';
import type { Job } from '../core/jobs/job.ts';
import { RunningJob } from '../engine/jobs/running-job.ts';
import { currentTraceparent } from '../engine/jobs/tracing.ts';
import { SCHEMES, type Secrets } from '../inbound/schemes.ts';
import { permanentError, retryableError } from './faults.ts';
import type { Signer } from './forwarding.ts';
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
  signer?: Signer,
): Destination {
  const webhook = new Webhook(options, openTransport, redactor, maskOfReceiver, signer);
  return {
    kind: 'webhook',
    secrets: secretsOfWebhook(options).credentials,
    deliver: (job) => webhook.post(job, job.deliveryId),
    // Load the HTTP client early. If the first delivery loaded it, the first rate-limited requests would all wait for
    // that and then be sent at once.
    open: () => webhook.prepare(),
    close: () => webhook.close(),
  };
}

/** One receiver. Requests are signed as Standard Webhooks describes when there is a secret, or by the `signer`. */
export class Webhook {
  readonly #transport: Transport;
  readonly #path: string;
  readonly #secrets: readonly string[];
  readonly #signer: Signer | undefined;
  readonly #headers: Readonly<Record<string, string>>;
  readonly #permanentStatuses: readonly number[];
  readonly #mask: Mask;

  constructor(
    options: WebhookOptions,
    openTransport: OpenTransport,
    redactor: Redactor,
    maskOf = maskOfReceiver,
    signer?: Signer,
  ) {
    const url = new URL(options.url);
    const credentials = basicCredentialsOf(url);
    this.#transport = openTransport(url, options.tls);
    this.#path = url.pathname + url.search;
    this.#mask = maskOf(options, redactor);
    this.#secrets = listSecrets(options.secret);
    this.#signer = signer;
    this.#permanentStatuses = options.permanentStatuses ?? PERMANENT_STATUSES;
    this.#headers = {
      'user-agent': 'Reprise',
      ...(credentials && { authorization: credentials }),
      ...Object.fromEntries(Object.entries(options.headers ?? {}).map(([name, value]) => [name.toLowerCase(), value])),
    };
  }

  /**
   * Posts the job's body, or `json` in its place, as the message `id`. It keeps the reply in the job's history, and throws
   * unless that is a 2xx.
   */
  async post(job: Job, id: string, json?: string, work: Abortable = RunningJob.abortable(job)): Promise<void> {
    const body = json ?? RunningJob.bodyOf(job);
    const timestamp = String(Math.floor(Date.now() / 1000));
    const headers: Record<string, string> = {
      'content-type': contentTypeOf(job, body),
      ...this.#headers,
      'webhook-id': id,
      'webhook-timestamp': timestamp,
      'reprise-attempt': String(job.attempt),
    };
    const traceparent = currentTraceparent();
    if (traceparent) headers.traceparent = traceparent;
    if (this.#signer) Object.assign(headers, this.#signer(job, body, timestamp));
    else if (this.#secrets.length > 0)
      Object.assign(headers, SCHEMES.standard.sign(this.#secrets as Secrets, { id, timestamp, body }, {}));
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

function contentTypeOf({ contentType }: Job, body: string | Uint8Array): string {
  // A broker's content type may be any text.
  if (contentType && /^[ -~]+$/.test(contentType)) return contentType;
  return typeof body === 'string' ? 'application/json' : 'application/octet-stream';
}

function faultOf(reply: HttpReply, permanentStatuses: readonly number[], mask: Mask): Error {
  const { status } = reply;
  const location = status < 400 ? reply.header('location') : undefined;
  const message = `The receiver answered HTTP ${status}${location ? `, a redirect to ${mask(location)}, which is not followed` : ''}`;
  if (permanentStatuses.includes(status)) return permanentError(status, message);
  return retryableError(status, message, readRetryAfter(reply.header('retry-after'), Date.now()));
}
