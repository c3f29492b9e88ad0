import type { z } from 'zod';
import { parseJson, RawJson } from '../core/jobs/payload.ts';
import { LIMITS } from '../core/limits.ts';
import { RepriseError } from '../core/reprise-error.ts';
import { jsonSourceAt } from '../core/text/json-source.ts';
import { validate } from '../core/validate.ts';
import { JsonText } from './json-text.ts';
import { type Incoming, readChunks, SUBJECT } from './read-chunks.ts';
import { JOB_OVERHEAD_BYTES } from './upload.ts';

const NEWLINE = 0x0a;

/** Blank lines add no job but take time to read, so the number of lines has a limit of its own. */
const MAX_LINES = 4 * LIMITS.jobsPerAdd;

/** The rules for a body, other than its size limit. */
interface BodyRules {
  readonly maxDepth?: number;
  /** With this, the body may be gzipped. The limit of its size then holds both before and after it is unpacked. */
  readonly takesGzip?: boolean;
}

/** Reads a body of JSON text. It stops at the first chunk that is past the limit, too deep or not UTF-8. */
export async function readText(
  incoming: Incoming,
  maxBytes: number,
  { maxDepth = LIMITS.jsonDepth, takesGzip = false }: BodyRules = {},
): Promise<string> {
  const json = new JsonText(SUBJECT, maxBytes, maxDepth);
  await readChunks(incoming, { maxBytes, takesGzip }, (chunk, last) => json.add(chunk, last));
  return json.text;
}

/** Reads a body of any bytes. It stops at the first chunk that is past the limit. */
export async function readBytes(incoming: Incoming, maxBytes: number): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  await readChunks(incoming, { maxBytes }, (chunk) => chunks.push(chunk));
  return Buffer.concat(chunks);
}

/** Reads the small JSON object of an operator's request. A missing body is read as an empty object. */
export async function readOptions(incoming: Incoming, exactField?: string): Promise<unknown> {
  const text = await readText(incoming, LIMITS.requestBytes);
  const options = parseOptions(text);
  const exact = exactField && jsonSourceAt(text, [exactField]);
  return exact && !Array.isArray(options) ? { ...(options as object), [exactField]: new RawJson(exact) } : options;
}

/**
 * Reads a JSON object that may hold a payload beside its other fields. The payload keeps its exact bytes, and may be as
 * large and as deeply nested as a payload that is sent alone. A missing body is read as an empty object.
 */
export async function readWithPayload<Schema extends z.ZodType>(
  incoming: Incoming,
  schema: Schema,
  maxPayloadBytes: number,
): Promise<{ fields: z.output<Schema>; payload: RawJson | undefined }> {
  const text = await readText(incoming, maxPayloadBytes + LIMITS.requestBytes, { maxDepth: LIMITS.jsonDepth + 1 });
  const fields = validate(schema, parseOptions(text), SUBJECT);
  const payload = jsonSourceAt(text, ['payload']);
  return { fields, payload: payload === undefined ? undefined : new RawJson(payload) };
}

function parseOptions(text: string): unknown {
  return text.trim() === '' ? {} : parseJson(text, SUBJECT);
}

/** Reads the lines of NDJSON that are not blank, each labelled with its number and checked as `readText` does. */
export async function readLines(
  incoming: Incoming,
  maxLineBytes: number,
  { noun = 'payload', firstLine = 1, maxDepth = LIMITS.jsonDepth as number } = {},
): Promise<RawJson[]> {
  const lines: RawJson[] = [];
  let number = 0;
  const nextLine = (): JsonText => new JsonText(`${noun} on line ${firstLine + number++}`, maxLineBytes, maxDepth);
  let line = nextLine();
  const endLine = (rest: Uint8Array): void => {
    line.add(rest, true);
    const text = line.text.endsWith('\r') ? line.text.slice(0, -1) : line.text;
    if (text.trim() !== '') lines.push(new RawJson(text, line.subject));
    if (lines.length > LIMITS.jobsPerAdd || number > MAX_LINES) {
      const most = `${LIMITS.jobsPerAdd} jobs, in at most ${MAX_LINES} lines`;
      throw new RepriseError('too_large', `One request adds at most ${most}. Send the rest in another.`);
    }
    line = nextLine();
  };
  const overheadOf = (chunk: Uint8Array): number => countNewlines(chunk) * JOB_OVERHEAD_BYTES;
  await readChunks(incoming, { maxBytes: LIMITS.ndjsonBytes, overheadOf }, (chunk, last) => {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, start)) {
      endLine(chunk.subarray(start, end));
      start = end + 1;
    }
    if (last) endLine(chunk.subarray(start));
    else line.add(chunk.subarray(start), false);
  });
  return lines;
}

function countNewlines(chunk: Uint8Array): number {
  let count = 0;
  for (let at = chunk.indexOf(NEWLINE); at !== -1; at = chunk.indexOf(NEWLINE, at + 1)) count++;
  return count;
}
