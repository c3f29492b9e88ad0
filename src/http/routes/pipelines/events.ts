import { z } from 'zod';
import { LIMITS } from '../../../core/limits.ts';
import { EVENT_TYPES, type EventType } from '../../../core/pipelines/pipeline-options.ts';
import { hasCode, RepriseError } from '../../../core/reprise-error.ts';
import { INSIDE } from '../../../library/reprise.ts';
import type { SendResult } from '../../../pipelines/fan-out.ts';
import type { Intake } from '../../../pipelines/intake.ts';
import type { Envelope } from '../../../pipelines/read-event.ts';
import { notAnObject, SegmentCall } from '../../../pipelines/segment-call.ts';
import { readText } from '../../read-body.ts';
import { isGzipped } from '../../read-chunks.ts';
import { type Call, type Route, route } from '../../route.ts';
import { JOB_OVERHEAD_BYTES } from '../../upload.ts';

const object = z.record(z.string(), z.unknown());
const text = z.string().optional();
const common = { writeKey: text, sentAt: text, context: object.optional(), integrations: object.optional() };
const event = z.looseObject({ ...common, userId: text, anonymousId: text, messageId: text, timestamp: text });
const batch = z.looseObject({ ...common, batch: z.array(event.extend({ type: z.enum(EVENT_TYPES) })) });

const receipt = z.object({
  success: z.literal(true),
  accepted: z.int().describe('Events that went to every destination that takes them'),
  duplicates: z.int().describe('Events whose message id had been seen'),
  unrouted: z.int().describe('Events that no destination takes, which are not kept'),
  rejected: z.int().describe('Events that are invalid or that a destination refuses, kept as dead letters'),
});

/**
 * Segment's browser client posts its own metrics to this path, with no write key. It logs an error if the request is
 * refused, so Reprise accepts and ignores the request.
 */
export const CLIENT_METRICS_PATH = '/v1/m';

/**
 * Other paths for the same route. Segment's browser and mobile clients use only the first letter, as in `/v1/t`, and
 * its Java and Ruby clients send a batch to `/v1/import`.
 */
function aliasesOf(kind: EventType | 'batch'): string[] {
  const names = [kind.charAt(0), ...(kind === 'batch' ? ['import'] : [])];
  return [`/v1/${kind}/`, ...names.flatMap((name) => [`/v1/${name}`, `/v1/${name}/`])];
}

export const eventRoutes: readonly Route[] = (['batch', ...EVENT_TYPES] as const).map((kind) =>
  route({
    method: 'post',
    path: `/v1/${kind}`,
    aliases: aliasesOf(kind),
    summary: `Send ${kind === 'batch' ? 'events' : `one ${kind} event`} to a pipeline, in Segment's format`,
    role: 'writeKey',
    rawBody: { 'application/json': kind === 'batch' ? batch : event },
    response: receipt,
    run: (call) => ingest(call, kind),
  }),
);

async function ingest(call: Call, kind: EventType | 'batch'): Promise<z.output<typeof receipt>> {
  const find = (writeKey: string | undefined): Intake | undefined => {
    const intake = writeKey === undefined ? undefined : call.reprise[INSIDE].pipelines.withWriteKey(writeKey);
    if (writeKey !== undefined && !intake) throw unauthorized('No pipeline has this write key.');
    return intake;
  };
  const byHeader = find(basicUserOf(call.request));
  const body = await readCall(call, byHeader !== undefined);
  const sent = new SegmentCall(body);
  const intake = find(sent.writeKey) ?? byHeader;
  if (!intake) throw sent.isObject || body === '' ? unauthorized('There is no write key.') : notAnObject();
  if (byHeader && byHeader !== intake) throw unauthorized('The header and the body give different write keys.');

  const { events, envelope } = sent.read(kind);
  await call.upload.use(Math.max(0, sizeOfJobs(events, envelope, intake) - body.length), 0);
  const counts = { accepted: 0, duplicates: 0, unrouted: 0, rejected: 0 };
  for (const result of await intake.take(events, envelope)) counts[outcomeOf(result)]++;
  return { success: true, ...counts };
}

async function readCall(call: Call, isSenderKnown: boolean): Promise<string> {
  // The nesting depth is checked later for each event, so that one bad event does not get the whole batch refused.
  const rules = { maxDepth: Infinity, takesGzip: true };
  if (isSenderKnown || !isGzipped(call.request)) return readText(call, LIMITS.eventCallBytes, rules);
  // The write key is inside the gzipped body, so the sender is not yet authenticated. A lower limit stops an unknown
  // sender from making a few kilobytes expand to many megabytes of memory.
  return readText(call, LIMITS.keylessGzipBytes, rules).catch((error) => {
    if (!hasCode(error, 'too_large')) throw error;
    throw new RepriseError(
      'too_large',
      `${error.message} To gzip more, give the write key in the Authorization header.`,
    );
  });
}

/**
 * An upper bound on the memory that the events' jobs take. Each event gets a copy of the batch's shared fields, and
 * each destination gets a copy of the event.
 */
function sizeOfJobs(events: readonly string[], { shared = [] }: Envelope, { settings }: Intake): number {
  const added = shared.reduce((sum, { text }) => sum + text.length, JOB_OVERHEAD_BYTES);
  return events.reduce((sum, text) => sum + text.length + added, 0) * settings.destinations.length;
}

/**
 * The user name of Basic authentication, which is the write key. Credentials that include a password are ignored,
 * because they are meant for a proxy.
 */
function basicUserOf({ headers }: Request): string | undefined {
  const encoded = /^Basic +(\S+)$/i.exec(headers.get('authorization') ?? '')?.[1];
  try {
    return /^([^:]+):?\n?$/.exec(atob(encoded ?? ''))?.[1];
  } catch {
    throw unauthorized('The Authorization header is not base64.');
  }
}

function unauthorized(problem: string): RepriseError {
  const ways = 'Send it as the user name of Basic authentication, with no password, or as "writeKey" in the body.';
  return new RepriseError('unauthorized', `${problem} ${ways}`);
}

function outcomeOf({ jobs }: SendResult): 'accepted' | 'duplicates' | 'unrouted' | 'rejected' {
  if (jobs.length === 0) return 'unrouted';
  if (jobs.some(({ error }) => error !== null)) return 'rejected';
  return jobs.every(({ duplicate }) => duplicate) ? 'duplicates' : 'accepted';
}
