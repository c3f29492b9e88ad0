import { formatId } from '../../../core/id.ts';
import { deliveryIdOf, readExtras } from '../../../core/jobs/job-extras.ts';
import { decodeBody, payloadTextOf, toBase64 } from '../../../core/messages/body.ts';
import { readJsonMetadata, storedBodyOf } from '../../../core/messages/message.ts';
import type { Handout } from '../../../engine/pull/pull-claimer.ts';
import type { Runtime } from '../../../engine/runtime.ts';

/**
 * The reply to a claim. It is written as text, because a payload must keep its exact bytes, and because converting an
 * object for each job would take longer than claiming the job.
 */
export function handoutsText(
  handouts: readonly Handout[],
  runtime: Runtime,
  takesAnyBody: boolean,
): Buffer<ArrayBuffer> {
  const { installationId, store } = runtime;
  const now = store.now();
  const leaseUntil = handouts[0]?.leaseUntil ?? now;
  const lease = `"lease_until":"${new Date(leaseUntil).toISOString()}","lease_ms":${leaseUntil - now}`;
  let created = { at: Number.NaN, text: '' };
  const jobs = handouts.map(({ job, receipt }) => {
    if (job.createdAt !== created.at) created = { at: job.createdAt, text: new Date(job.createdAt).toISOString() };
    const state = job.snoozeState ?? job.earlierState;
    return (
      `{"id":"${formatId('job', job.id)}","receipt":"${receipt}","attempt":${job.attempts + 1},` +
      `"delivery_id":${JSON.stringify(deliveryIdOf(installationId, job))},${lease},"created_at":"${created.text}",` +
      `"group":${textOrNull(job.group)},"order_key":${textOrNull(job.orderKey)},` +
      (state === null ? '' : `"state":${state},`) +
      (job.extras === null && !takesAnyBody ? `"payload":${job.payload}}` : `${contentFields(job, takesAnyBody)}}`)
    );
  });
  // One string for the whole reply would be so large that only a full garbage collection could free it.
  const bytes = Buffer.allocUnsafe(jobs.reduce((size, job) => size + Buffer.byteLength(job) + 1, '{"jobs":[]}'.length));
  let end = bytes.write('{"jobs":[');
  for (const [index, job] of jobs.entries()) {
    if (index > 0) end += bytes.write(',', end);
    end += bytes.write(job, end);
  }
  return bytes.subarray(0, end + bytes.write(']}', end));
}

/** The payload of a job that may be a message, with what goes beside it. */
function contentFields(job: Handout['job'], takesAnyBody: boolean): string {
  const extras = readExtras(job.extras);
  const { headers, contentType } = readJsonMetadata(extras);
  const body = storedBodyOf(job);
  const beside = JSON.stringify({
    traceparent: extras.traceparent,
    headers,
    content_type: contentType,
    body_base64: takesAnyBody || body.encoding ? toBase64(decodeBody(body)) : undefined,
  }).slice(1, -1);
  return `${beside}${beside && ','}"payload":${payloadTextOf(body)}`;
}

function textOrNull(text: string | null): string {
  return text === null ? 'null' : JSON.stringify(text);
}
