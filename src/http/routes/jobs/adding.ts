import { z } from 'zod';
import { writtenDuration } from '../../../core/duration.ts';
import { type AddOptions, addOptionsShape, keySchema, onDuplicateSchema } from '../../../core/jobs/add-options.ts';
import { writtenRunAtSchema } from '../../../core/jobs/due-time.ts';
import { TRACEPARENT } from '../../../core/jobs/job-extras.ts';
import { RawJson } from '../../../core/jobs/payload.ts';
import { placementTextSchema } from '../../../core/jobs/placement.ts';
import { nameSchema } from '../../../core/name.ts';
import { RepriseError } from '../../../core/reprise-error.ts';
import { startsAsNdjson } from '../../../core/text/is-json.ts';
import { strict, validate } from '../../../core/validate.ts';
import type { Queue } from '../../../library/queue.ts';
import { INSIDE } from '../../../library/reprise.ts';
import { requireOpenQueue } from '../../../queues/queues.ts';
import { readLines, readText, readWithPayload } from '../../read-body.ts';
import { type Call, type Route, route } from '../../route.ts';

const NDJSON = /^application\/(x-ndjson|ndjson|jsonl)\s*(;|$)/i;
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

const failureSchema = strict({
  payload: z.unknown().refine((payload) => payload !== undefined, 'is required'),
  error: strict({
    message: z.string(),
    code: z.union([z.string(), z.number()]).optional(),
    step: nameSchema.optional(),
    permanent: z.boolean().optional().describe('Skips the retries'),
  }),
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
      ...undelayed,
    }),
    headers,
    rawBody: { 'application/json': z.unknown(), 'application/x-ndjson': z.string() },
    response: z.union([added, z.object({ ids: z.array(z.string()) })]),
    async run(call) {
      const { request, query } = call;
      const { queue, maxPayloadBytes, fromHeaders } = await prepare(call);
      if (!NDJSON.test(request.headers.get('content-type') ?? '')) {
        const text = await readText(call, maxPayloadBytes);
        return queue.add(new RawJson(text), { ...query, ...fromHeaders }).catch((error: unknown) => {
          throw startsAsNdjson(text) ? new RepriseError('invalid_json', SEVERAL_VALUES) : error;
        });
      }
      const { key, ...options } = query;
      if (key !== undefined)
        throw new RepriseError('invalid_input', 'A key is for one job. For NDJSON, send an Idempotency-Key header.');
      const jobs = await queue.addMany(await readLines(call, maxPayloadBytes), { ...options, ...fromHeaders });
      return { ids: jobs.map(({ id }) => id) };
    },
  }),
  route({
    method: 'post',
    path: '/v1/queues/{queue}/failures',
    summary: 'Add a job whose first attempt has already failed elsewhere',
    role: 'producer',
    status: 202,
    query: strict(undelayed),
    headers,
    rawBody: { 'application/json': failureSchema },
    response: added,
    async run(call) {
      const { queue, maxPayloadBytes, fromHeaders } = await prepare(call);
      const { fields, payload } = await readWithPayload(call, failureSchema, maxPayloadBytes);
      return queue.addFailed(payload, fields.error, { ...call.query, ...fromHeaders });
    },
  }),
];

/** Checks the queue's name and the headers, so that a bad request is refused before its body is read. */
async function prepare({ reprise, request, param }: Call): Promise<{
  queue: Queue;
  maxPayloadBytes: number;
  fromHeaders: Pick<AddOptions, 'idempotencyKey' | 'traceparent'>;
}> {
  const { runtime } = reprise[INSIDE].engine;
  const name = validate(nameSchema, param('queue'), 'queue name');
  const header = request.headers.get('idempotency-key');
  const idempotencyKey = header === null ? undefined : validate(keySchema, header, 'Idempotency-Key');
  // The W3C Trace Context standard says to ignore a malformed header.
  const traceparent = TRACEPARENT.exec(request.headers.get('traceparent') ?? '')?.[0];
  await requireOpenQueue(runtime, name);
  const { maxPayloadBytes } = await runtime.queues.definitionOf(name);
  return { queue: reprise.queue(name), maxPayloadBytes, fromHeaders: { idempotencyKey, traceparent } };
}
