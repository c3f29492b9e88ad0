import { z } from 'zod';
import { writtenDuration } from '../../../core/duration.ts';
import { type AddOptions, addOptionsShape, keySchema, onDuplicateSchema } from '../../../core/jobs/add-options.ts';
import { writtenRunAtSchema } from '../../../core/jobs/due-time.ts';
import { TRACEPARENT } from '../../../core/jobs/job-extras.ts';
import { parsePayload, RawJson } from '../../../core/jobs/payload.ts';
import { placementTextSchema } from '../../../core/jobs/placement.ts';
import { LIMITS } from '../../../core/limits.ts';
import { contentTypeSchema } from '../../../core/messages/message-options.ts';
import { readWrittenMetadata, writtenHeadersSchema } from '../../../core/messages/written-message.ts';
import { nameSchema } from '../../../core/name.ts';
import { RepriseError } from '../../../core/reprise-error.ts';
import { startsAsNdjson } from '../../../core/text/is-json.ts';
import { strict, validate } from '../../../core/validate.ts';
import { addFailures } from '../../../engine/jobs/add-failures.ts';
import type { Queue } from '../../../library/queue.ts';
import { INSIDE } from '../../../library/reprise.ts';
import { requireOpenQueue } from '../../../queues/queues.ts';
import { readBytes, readLines, readText } from '../../read-body.ts';
import { type Call, type Route, route } from '../../route.ts';
import { failureBytes, failureSchema, readFailure } from './read-failures.ts';

const NDJSON = /^application\/(x-ndjson|ndjson|jsonl)\s*(;|$)/i;
const JSON_TYPE = /^application\/json\s*(;|$)/i;
const ONE_KEY = 'A key is for one job. For NDJSON, send an Idempotency-Key header.';
const SEVERAL_VALUES =
  'The request body goes on after its first JSON value. For a job on each line, send Content-Type: application/x-ndjson.';

const { delay, ...undelayed } = {
  ...addOptionsShape(writtenDuration),
  group: placementTextSchema.optional().describe("The job's tenant. Default: the payload's value at groups.by"),
  orderKey: placementTextSchema.optional().describe("Default: the payload's value at order.by"),
};
const added = z.object({ id: z.string(), duplicate: z.boolean() });
const headers = z.object({
  'Idempotency-Key': keySchema.optional().describe('Makes the request safe to repeat for 24 hours'),
});

export const addingRoutes: readonly Route[] = [
  route({
    method: 'post',
    path: '/v1/queues/{queue}/jobs',
    summary: 'Add a job whose payload is the body, or one job for each line of NDJSON',
    role: 'producer',
    status: 202,
    query: strict({
      delay,
      runAt: writtenRunAtSchema.optional().describe('When to make the first attempt. A time in the past means now'),
      onDuplicate: onDuplicateSchema
        .optional()
        .describe("With replace, this job takes the place of its key's waiting job"),
      contentType: contentTypeSchema
        .optional()
        .describe('Takes the body as bytes of this type, whatever Content-Type says'),
      ...undelayed,
    }),
    headers: headers.extend({
      'Reprise-Headers': z.string().optional().describe("The message's headers, as a JSON object in ASCII"),
    }),
    rawBody: { 'application/json': z.unknown(), 'application/x-ndjson': z.string(), '*/*': z.string() },
    response: z.union([added, z.object({ ids: z.array(z.string()) })]),
    async run(call) {
      const { request, query } = call;
      const { queue, maxPayloadBytes, takesBytes, fromHeaders } = await prepare(call);
      const written = request.headers.get('reprise-headers');
      if (written !== null) fromHeaders.headers = readMessageHeaders(written);
      const type = request.headers.get('content-type') ?? '';
      const isNdjson = NDJSON.test(type);
      const contentType = query.contentType ?? (takesBytes && !isNdjson && !JSON_TYPE.test(type) && type);
      if (contentType)
        return queue.add(await readBytes(call, maxPayloadBytes), { ...query, ...fromHeaders, contentType });
      if (!isNdjson) {
        const text = await readText(call, maxPayloadBytes);
        return queue.add(new RawJson(text), { ...query, ...fromHeaders }).catch((error: unknown) => {
          throw startsAsNdjson(text) ? new RepriseError('invalid_json', SEVERAL_VALUES) : error;
        });
      }
      const { key, ...options } = query;
      if (key !== undefined) throw new RepriseError('invalid_input', ONE_KEY);
      const jobs = await queue.addMany(await readLines(call, maxPayloadBytes), { ...options, ...fromHeaders });
      return { ids: jobs.map(({ id }) => id) };
    },
  }),
  route({
    method: 'post',
    path: '/v1/queues/{queue}/failures',
    summary: 'Add a job whose first attempt has already failed elsewhere, or one for each line of NDJSON',
    role: 'producer',
    status: 202,
    query: strict(undelayed),
    headers,
    rawBody: { 'application/json': failureSchema, 'application/x-ndjson': z.string() },
    response: z.union([added, z.object({ ids: z.array(z.string()) })]),
    async run(call) {
      const { queue, maxPayloadBytes, fromHeaders } = await prepare(call);
      const shared = { ...call.query, ...fromHeaders };
      const [maxBytes, maxDepth] = [failureBytes(maxPayloadBytes), LIMITS.jsonDepth + 1];
      if (!NDJSON.test(call.request.headers.get('content-type') ?? '')) {
        const text = await readText(call, maxBytes, { maxDepth });
        if (startsAsNdjson(text)) throw new RepriseError('invalid_json', SEVERAL_VALUES);
        const { value, error, settings } = readFailure(text, 'request body', shared);
        return queue.addFailed(value, error, settings);
      }
      if (shared.key !== undefined) throw new RepriseError('invalid_input', ONE_KEY);
      const lines = await readLines(call, maxBytes, { noun: 'failure', maxDepth });
      const reports = lines.map(({ text, label = 'failure' }) => readFailure(text, label, shared));
      const { engine } = call.reprise[INSIDE];
      const jobs = await engine.calls.during(() => addFailures(engine, queue.name, reports));
      return { ids: jobs.map(({ id }) => id) };
    },
  }),
];

function readMessageHeaders(text: string): AddOptions['headers'] {
  const subject = 'header Reprise-Headers';
  if (/[^ -~]/.test(text))
    throw new RepriseError('invalid_input', `The ${subject} must be ASCII. Write other characters as JSON escapes.`);
  const headers = validate(writtenHeadersSchema, parsePayload(text, LIMITS.metadataBytes, subject), subject);
  return readWrittenMetadata({ headers }, subject).headers;
}

/** Checks the queue's name and the headers, so that a bad request is refused before its body is read. */
async function prepare({ reprise, request, param }: Call): Promise<{
  queue: Queue;
  maxPayloadBytes: number;
  takesBytes: boolean;
  fromHeaders: Pick<AddOptions, 'idempotencyKey' | 'traceparent' | 'headers'>;
}> {
  const { runtime } = reprise[INSIDE].engine;
  const name = validate(nameSchema, param('queue'), 'queue name');
  const header = request.headers.get('idempotency-key');
  const idempotencyKey = header === null ? undefined : validate(keySchema, header, 'Idempotency-Key');
  // The W3C Trace Context standard says to ignore a malformed header.
  const traceparent = TRACEPARENT.exec(request.headers.get('traceparent') ?? '')?.[0];
  await requireOpenQueue(runtime, name);
  const { maxPayloadBytes, body } = await runtime.queues.definitionOf(name);
  return {
    queue: reprise.queue(name),
    maxPayloadBytes,
    takesBytes: body === 'any',
    fromHeaders: { idempotencyKey, traceparent },
  };
}
