import { type InboundOptions, secretsOfInbound } from '../core/inbound/inbound-options.ts';
import type { Job } from '../core/jobs/job.ts';
import { eventHeadersOf, SCHEMES, type Secrets } from '../inbound/schemes.ts';

/** Gives the headers that sign one request, in place of Reprise's own signature. */
export type Signer = (job: Job, body: Uint8Array | string, timestamp: string) => Record<string, string>;

/** Signs a job as its sender would now, with the webhook's own secret or else the inbound one. */
export function forwardingSigner(inbound: InboundOptions, ownSecret: InboundOptions['secret'] | undefined): Signer {
  const scheme = SCHEMES[inbound.verify];
  const secrets = secretsOfInbound({ ...inbound, secret: ownSecret ?? inbound.secret }) as Secrets;
  return (job, body, timestamp) => {
    const headers = eventHeadersOf(scheme, job.headers);
    const sendersId = scheme.idOf(headers, () => null);
    // An edit gives the delivery id a suffix. The sender's id gets it too, so that the edit is not dropped as a repeat.
    const id = typeof sendersId === 'string' ? sendersId + (/_r\d+$/.exec(job.deliveryId)?.[0] ?? '') : job.deliveryId;
    return { ...headers, ...scheme.sign(secrets, { body, id, timestamp }, headers) };
  };
}
