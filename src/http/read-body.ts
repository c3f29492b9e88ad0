import { JsonDepthGauge } from '../core/json-depth.ts';
import { LIMITS } from '../core/limits.ts';
import { parseJson, RawJson, tooLarge } from '../core/payload.ts';
import { RepriseError } from '../core/reprise-error.ts';

/** A body that says it is no longer than this is read in one piece, which costs far less than a stream. */
const SMALL_BYTES = 64 * 1024;

const SUBJECT = 'request body';

/** Reads a body of JSON text. It stops at the first byte that is past the limit, too deep or not UTF-8. */
export async function readText(
  request: Request,
  maxBytes: number,
  maxDepth: number = LIMITS.jsonDepth,
): Promise<string> {
  const encoding = request.headers.get('content-encoding') ?? 'identity';
  if (encoding !== 'identity')
    throw new RepriseError('unsupported_media_type', 'The request body must not be compressed.');
  const declared = Number(request.headers.get('content-length') ?? Number.NaN);
  if (declared > maxBytes) throw tooLarge(SUBJECT, maxBytes);

  const decoder = new TextDecoder('utf-8', { fatal: true });
  const gauge = new JsonDepthGauge(maxDepth, SUBJECT);
  let text = '';
  let bytes = 0;
  const take = (chunk: Uint8Array, more: boolean): void => {
    bytes += chunk.length;
    if (bytes > maxBytes) throw tooLarge(SUBJECT, maxBytes);
    const part = decoder.decode(chunk, { stream: more });
    gauge.read(part);
    text += part;
  };
  try {
    if (declared <= SMALL_BYTES) take(new Uint8Array(await request.arrayBuffer()), false);
    else {
      // Cancelling would close the connection before the refusal could be sent.
      for await (const chunk of request.body?.values({ preventCancel: true }) ?? []) take(chunk, true);
      take(new Uint8Array(), false);
    }
    return text;
  } catch (error) {
    if (error instanceof RepriseError) throw error;
    const problem =
      (error as { code?: string }).code === 'ERR_ENCODING_INVALID_ENCODED_DATA' ? 'is not UTF-8 text' : 'broke off';
    throw new RepriseError('invalid_json', `The ${SUBJECT} ${problem}.`, { cause: error });
  }
}

/** Reads the small JSON object of an operator's request. No body is an empty object. */
export async function readOptions(request: Request): Promise<unknown> {
  const text = await readText(request, LIMITS.requestBytes);
  return text.trim() === '' ? {} : parseJson(text, SUBJECT);
}

/** The lines of NDJSON that are not blank, each labelled with its number. */
export function splitLines(text: string): RawJson[] {
  const lines: RawJson[] = [];
  for (let start = 0, number = 1; start < text.length; number++) {
    const newline = text.indexOf('\n', start);
    const end = newline === -1 ? text.length : newline;
    const line = text.slice(start, text[end - 1] === '\r' ? end - 1 : end);
    if (line.trim() !== '' && lines.push(new RawJson(line, `payload on line ${number}`)) > LIMITS.jobsPerAdd) {
      throw new RepriseError(
        'too_large',
        `One request adds at most ${LIMITS.jobsPerAdd} jobs. Send the rest in another.`,
      );
    }
    start = end + 1;
  }
  return lines;
}
