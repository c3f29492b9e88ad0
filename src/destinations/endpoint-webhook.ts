import type { Redactor } from '../core/access/redactor.ts';
import type { Destination } from '../core/destinations/destination.ts';
import { type EndpointOptions, endpointSchema } from '../core/destinations/endpoint-options.ts';
import { secretsOfWebhook, type WebhookOptions } from '../core/destinations/webhook-options.ts';
import type { Job } from '../core/jobs/job.ts';
import { RepriseError } from '../core/reprise-error.ts';
import { describeIssues, sayRequired } from '../core/validate.ts';
import { permanentError } from './faults.ts';
import type { Platform } from './platform.ts';
import { maskOfEndpoint } from './receiver-mask.ts';
import { Webhook } from './webhook.ts';

/** Posts each payload's bytes to the URL that `endpoint` gives for that attempt. */
export function endpointDestination(
  { endpoint, allowPrivate = [], ...shared }: EndpointOptions,
  { openGuardedTransports }: Platform,
  redactor: Redactor,
): Destination {
  if (!openGuardedTransports) {
    throw new RepriseError(
      'invalid_input',
      "webhook.endpoint needs Node. A Worker's fetch cannot check the address that it connects to, so a customer's URL could reach a private service.",
    );
  }
  const transports = openGuardedTransports(allowPrivate, shared.tls);

  async function findReceiver(job: Job): Promise<WebhookOptions> {
    const found = await endpoint(job);
    if (found === null || found === undefined)
      throw permanentError('no_endpoint', 'webhook.endpoint found no receiver for this job');
    const { data, error } = endpointSchema.safeParse(found, { error: sayRequired });
    if (error) throw permanentError('invalid_endpoint', `Invalid endpoint: ${describeIssues(error.issues)}`);
    const headers = { ...shared.headers, ...data.headers };
    return { ...shared, url: data.url, secret: data.secret ?? shared.secret, headers };
  }

  return {
    kind: 'webhook',
    // Only the options that every receiver shares are known yet, so the URL here is one with no secret in it.
    secrets: secretsOfWebhook({ ...shared, url: 'http://localhost' }).credentials,
    async deliver(job) {
      const receiver = await findReceiver(job);
      const webhook = new Webhook(receiver, (url) => transports.to(url), redactor, maskOfEndpoint);
      await webhook.post(job, job.deliveryId);
    },
    open: () => transports.prepare(),
    close: () => transports.close(),
  };
}
