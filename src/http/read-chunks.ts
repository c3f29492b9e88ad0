import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { tooLarge } from '../core/jobs/payload.ts';
import { RepriseError } from '../core/reprise-error.ts';
import type { Upload } from './upload.ts';

export const SUBJECT = 'request body';

/** A body's bytes. Leaving the loop early must not close the connection, or the refusal could not be sent. */
export type Chunks = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

/** A request whose body has not been read. */
export interface Incoming {
  readonly request: Request;
  readonly chunks: Chunks;
  readonly upload: Upload;
}

interface ChunkRules {
  readonly maxBytes: number;
  readonly takesGzip?: boolean;
  /** The memory that a chunk will take beyond its own size. */
  overheadOf?(chunk: Uint8Array): number;
}

export function isGzipped({ headers }: Request): boolean {
  return /^(x-)?gzip$/i.test(headers.get('content-encoding') ?? '');
}

/** Gives `take` each chunk of a body, unpacked, once the upload budget has room for it. */
export async function readChunks(
  { request, chunks, upload }: Incoming,
  { maxBytes, takesGzip = false, overheadOf }: ChunkRules,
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
  const expected = unpacks ? Number.NaN : declared;

  const source = unpacks ? gunzip(chunks, maxBytes) : chunks;
  const iterator = Symbol.asyncIterator in source ? source[Symbol.asyncIterator]() : source[Symbol.iterator]();
  let bytes = 0;
  try {
    for (let next = await iterator.next(); !next.done; next = await upload.receive(iterator.next())) {
      const chunk = next.value;
      bytes += chunk.length;
      if (bytes > maxBytes) throw tooLarge(SUBJECT, maxBytes);
      const room = upload.use(chunk.length + (overheadOf?.(chunk) ?? 0), bytes <= expected ? expected - bytes : null);
      if (room) await room;
      // Marking the last chunk lets a body of one chunk be decoded in one call, which is much faster than decoding a
      // stream.
      take(chunk, bytes === expected);
    }
  } catch (error) {
    // This is not awaited: after a sender has stalled, it settles only when the next chunk arrives.
    Promise.resolve(iterator.return?.()).catch(() => {});
    if (error instanceof RepriseError) throw error;
    const problem = unpacks ? 'is not valid gzip, or it was cut off before its end' : 'was cut off before its end';
    throw new RepriseError('invalid_json', `The ${SUBJECT} ${problem}.`, { cause: error });
  }
  if (bytes !== expected) take(new Uint8Array(), true);
}

function gunzip(chunks: Chunks, maxBytes: number): Chunks {
  // A gzip stream can be endless and still produce no output, so the compressed bytes are limited too.
  async function* packed(): AsyncGenerator<Uint8Array> {
    let bytes = 0;
    for await (const chunk of chunks) {
      bytes += chunk.length;
      if (bytes > maxBytes) throw tooLarge(SUBJECT, maxBytes);
      yield chunk;
    }
  }
  // This uses zlib because a Cloudflare Worker's `DecompressionStream` decompresses all its input, even if little of
  // the output is read. The callback is empty because the reader of the stream gets any error.
  return pipeline(Readable.from(packed()), createGunzip(), () => {});
}
