import { createHmac } from 'node:crypto';
import { PermanentError, RetryAfter } from '../core/handler-signals.ts';
import { basicCredentialsOf, signingKeyOf, type WebhookOptions } from '../core/webhook-options.ts';
import type { Job } from '../engine/job.ts';
import { currentTraceparent } from '../engine/tracing.ts';
import type { Destination } from './destination.ts';
import { readRetryAfter } from './retry-after.ts';
import type { HttpReply, OpenTransport } from './transport.ts';

const PERMANENT_STATUSES = [400, 405, 410, 413, 415, 422];

/** Posts each payload's bytes to a URL, signed as Standard Webhooks describes when there is a secret. */
export function webhookDestination(options: WebhookOptions, openTransport: OpenTransport): Destination {
  const url = new URL(options.url);
  const transport = openTransport(url);
  const key = options.secret === undefined ? null : Buffer.from(signingKeyOf(options.secret), 'base64');
  const credentials = basicCredentialsOf(url);
  const fixedHeaders: Record<string, string> = {
    'content-type': 'application/json',
    'user-agent': 'Reprise',
    ...(credentials && { authorization: credentials }),
    ...Object.fromEntries(Object.entries(options.headers ?? {}).map(([name, value]) => [name.toLowerCase(), value])),
  };

  async function deliver(job: Job): Promise<void> {
    const id = job.deliveryId;
    const timestamp = String(Math.floor(Date.now() / 1000));
    const headers: Record<string, string> = {
      ...fixedHeaders,
      'webhook-id': id,
      'webhook-timestamp': timestamp,
      'reprise-attempt': String(job.attempt),
    };
    const traceparent = currentTraceparent();
    if (traceparent) headers.traceparent = traceparent;
    if (key) {
      const signature = createHmac('sha256', key)
        .update(`${id}.${timestamp}.`)
        .update(job.payloadText)
        .digest('base64');
      headers['webhook-signature'] = `v1,${signature}`;
    }
    const reply = await transport.post(headers, job.payloadText, job.signal);
    job.recordResponse(reply.status, reply.body);
    if (reply.status < 200 || reply.status > 299) throw refusal(reply, options.permanentStatuses ?? PERMANENT_STATUSES);
  }

  return { deliver, close: () => transport.close() };
}

function refusal({ status, header }: HttpReply, permanentStatuses: readonly number[]): Error {
  const location = status < 400 ? header('location') : undefined;
  const message = `The receiver answered HTTP ${status}${location ? `, a redirect to ${location}, which is not followed` : ''}`;
  const waitMs = readRetryAfter(header('retry-after'), Date.now());
  let error: Error;
  if (permanentStatuses.includes(status)) error = new PermanentError(message, { code: status });
  else if (waitMs !== null) error = new RetryAfter(waitMs, { message, code: status });
  else error = Object.assign(new Error(message), { code: status });
  // It would show only Reprise's own code.
  error.stack = undefined;
  return error;
}
