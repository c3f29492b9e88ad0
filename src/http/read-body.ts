import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import type { z } from 'zod';
import { jsonSourceAt } from '../core/json-source.ts';
import { LIMITS } from '../core/limits.ts';
import { parseJson, RawJson, tooLarge } from '../core/payload.ts';
import { RepriseError } from '../core/reprise-error.ts';
import { validate } from '../core/validate.ts';
import { JsonText } from './json-text.ts';

const SUBJECT = 'request body';
const NEWLINE = 0x0a;

/** Blank lines take time to read too. */
const MOST_LINES = 4 * LIMITS.jobsPerAdd;

/** A body's bytes. Leaving the loop early must not close the connection, or the refusal could not be sent. */
export type Chunks = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

/** A request whose body has not been read. */
export interface Incoming {
  readonly request: Request;
  readonly chunks: Chunks;
}

/** What a body may be, besides its size. */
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

/** Reads the small JSON object of an operator's request. No body is an empty object. */
export async function readOptions(incoming: Incoming): Promise<unknown> {
  return parseOptions(await readText(incoming, LIMITS.requestBytes));
}

/**
 * Reads a JSON object that may hold a payload beside its other fields. The payload keeps its bytes, and has the room and
 * the depth that it would have alone. No body is an empty object.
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
    if (lines.length > LIMITS.jobsPerAdd || number > MOST_LINES) {
      const most = `${LIMITS.jobsPerAdd} jobs, in at most ${MOST_LINES} lines`;
      throw new RepriseError('too_large', `One request adds at most ${most}. Send the rest in another.`);
    }
    line = nextLine();
  };
  await readChunks(incoming, { maxBytes: LIMITS.ndjsonBytes }, (chunk, last) => {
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

export function isGzipped({ headers }: Request): boolean {
  return /^(x-)?gzip$/i.test(headers.get('content-encoding') ?? '');
}

async function readChunks(
  { request, chunks }: Incoming,
  { maxBytes, takesGzip = false }: { maxBytes: number; takesGzip?: boolean },
  take: (chunk: Uint8Array, last: boolean) => void,
): Promise<void> {
  const { headers } = request;
  const unpacks = takesGzip && isGzipped(request);
  if (!unpacks && !/^identity$/i.test(headers.get('content-encoding') ?? 'identity')) {
    const rule = takesGzip ? 'may be compressed only with gzip' : 'must not be compressed';
    throw new RepriseError('unsupported_media_type', `The ${SUBJECT} ${rule}.`);
  }
  const declared = Number(headers.get('content-length') ?? Number.NaN);
  if (declared > maxBytes) throw tooLarge(SUBJECT, maxBytes);
  const expected = unpacks ? null : declared;

  let bytes = 0;
  try {
    for await (const chunk of unpacks ? gunzip(chunks, maxBytes) : chunks) {
      bytes += chunk.length;
      if (bytes > maxBytes) throw tooLarge(SUBJECT, maxBytes);
      // Text that is known to be whole is decoded much faster than a stream.
      take(chunk, bytes === expected);
    }
  } catch (error) {
    if (error instanceof RepriseError) throw error;
    const problem = unpacks ? 'is not valid gzip, or it broke off' : 'broke off';
    throw new RepriseError('invalid_json', `The ${SUBJECT} ${problem}.`, { cause: error });
  }
  if (bytes !== expected) take(new Uint8Array(), true);
}

function gunzip(chunks: Chunks, maxBytes: number): Chunks {
  // A gzip stream can go on for ever and give nothing, so what goes in is counted too.
  async function* packed(): AsyncGenerator<Uint8Array> {
    let bytes = 0;
    for await (const chunk of chunks) {
      bytes += chunk.length;
      if (bytes > maxBytes) throw tooLarge(SUBJECT, maxBytes);
      yield chunk;
    }
  }
  // A Worker's `DecompressionStream` unpacks all that it is given, however little is read. Errors reach the reader.
  return pipeline(Readable.from(packed()), createGunzip(), () => {});
}
