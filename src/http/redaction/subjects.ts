import type { Mask } from '../../core/access/redactor.ts';
import { formatId, parseId } from '../../core/id.ts';
import { readExtras } from '../../core/jobs/job-extras.ts';
import { readJsonMetadata } from '../../core/messages/message.ts';
import { echoMask } from '../../core/redaction/echo-mask.ts';
import type { HiddenFields } from '../../core/redaction/hidden-fields.ts';
import { readCauseSamples } from '../../store/queries/access/redactions.ts';
import { contentRows } from '../../store/queries/jobs/job-contents.ts';
import { readJobLocations } from '../../store/queries/jobs/job-locations.ts';
import type { Store } from '../../store/store.ts';

export type Fields = Readonly<Record<string, unknown>>;

/** The job, cause or queue that a part of a reply is about. */
export interface Subject {
  /** Undefined if its queue hides nothing. */
  readonly hidden?: HiddenFields | undefined;
  /** Masks the hidden values of its job. Undefined if there is no job to read them from. */
  readonly mask?: Mask | undefined;
}

/** Fields that hold users' own JSON, in which a name such as `id` means nothing to Reprise. */
export const USERS_JSON: ReadonlySet<string> = new Set([
  'payload',
  'before',
  'after',
  'result',
  'progress',
  'headers',
  'properties',
  'patch',
]);

/** Payloads may be large, so only this many are in memory at a time. */
const PAYLOADS_AT_ONCE = 25;

export function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !(value instanceof Date) && !Array.isArray(value);
}

/** Finds what each object in a value is about. An object that names nothing has no subject of its own. */
export async function readSubjects(
  store: Store,
  hiddenOf: (queue: string) => HiddenFields | undefined,
  value: unknown,
): Promise<(object: Fields) => Subject | undefined> {
  const objects = objectsIn(value).filter(({ queue }) => typeof queue !== 'string' || hiddenOf(queue));
  const samples = await readCauseSamples(store, [...new Set(objects.flatMap((object) => causeOf(object) ?? []))]);
  const causes = new Map(samples.map((sample) => [sample.id, sample]));
  const ids = [...objects.map(jobOf), ...samples.map(({ jobId }) => jobId)].filter((id) => id !== null);
  const located = await readJobLocations(
    store,
    [...new Set(ids)].map((id) => formatId('job', id)),
  );
  const queues = located.map(({ id, queue }) => ({ id: parseId('job', id) as number, queue }));
  const jobs = new Map<number | null, Subject>(queues.map(({ id, queue }) => [id, { hidden: hiddenOf(queue) }]));

  const redacted = queues.flatMap(({ id, queue }) => (hiddenOf(queue) ? id : []));
  for (let start = 0; start < redacted.length; start += PAYLOADS_AT_ONCE) {
    const [payloadRows, , revisionRows] = contentRows(redacted.slice(start, start + PAYLOADS_AT_ONCE));
    const [payloads, revisions] = await store.scan([payloadRows, revisionRows]);
    for (const { id, payload, extras } of payloads) {
      const hidden = jobs.get(id)?.hidden as HiddenFields;
      const texts = [payload, ...revisions.flatMap(({ jobId, payloadText }) => (jobId === id ? payloadText : []))];
      const values = [...texts.flatMap((text) => hidden.split(text).hidden), ...hiddenHeaders(hidden, extras)];
      jobs.set(id, { hidden, mask: echoMask(values) });
    }
  }

  return (object) => {
    const cause = causes.get(causeOf(object) ?? '');
    const queue = typeof object.queue === 'string' ? object.queue : cause?.queue;
    const job = jobs.get(jobOf(object)) ?? jobs.get(cause?.jobId ?? null);
    return job ?? (queue === undefined ? undefined : { hidden: hiddenOf(queue) });
  };
}

function objectsIn(value: unknown): Fields[] {
  if (Array.isArray(value)) return value.flatMap(objectsIn);
  if (!isFields(value)) return [];
  return [value, ...Object.entries(value).flatMap(([name, field]) => (USERS_JSON.has(name) ? [] : objectsIn(field)))];
}

function jobOf({ id, jobId, run }: Fields): number | null {
  return parseId('job', String(id ?? jobId ?? Object(run).jobId));
}

/** A cause's texts are the same for all its entries, so one entry's values are enough to mask them. */
function causeOf(object: Fields): string | undefined {
  const id = 'pattern' in object ? (object.causeId ?? object.id) : jobOf(object) === null && object.causeId;
  return typeof id === 'string' ? id : undefined;
}

function hiddenHeaders(hidden: HiddenFields, extras: string | null): string[] {
  const { headers = {} } = readJsonMetadata(readExtras(extras));
  return Object.entries(headers)
    .filter(([name]) => hidden.hidesHeader(name))
    .map(([, value]) => JSON.stringify([value, textOfBytes(value)]));
}

/** The text in a header's or an origin's value, if that is bytes. */
export function textOfBytes(value: unknown): string | undefined {
  const { $bytes } = Object(value);
  return typeof $bytes === 'string' ? Buffer.from($bytes, 'base64').toString() : undefined;
}
