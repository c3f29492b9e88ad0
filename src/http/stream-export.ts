import type { Export } from '../dlq/export.ts';
import type { ExportFormat } from './export-formats.ts';

const CHUNK_BYTES = 256 * 1024;

/**
 * Streams an export, reading entries only as fast as the client receives them. An error aborts the response, so that
 * the client cannot mistake a partial export for a complete one.
 */
export function streamExport(
  entries: Export,
  format: ExportFormat,
  report: (error: unknown) => void,
): ReadableStream<Uint8Array> {
  const chunks = chunksOf(entries, format);
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await chunks.next().catch((error: unknown) => {
        report(error);
        throw error;
      });
      if (done) controller.close();
      else controller.enqueue(value);
    },
    cancel: async () => void (await chunks.return(undefined)),
  });
}

/** Each line is encoded at once. Joining the lines as text first would keep many small strings alive, which is slow. */
async function* chunksOf(entries: Export, format: ExportFormat): AsyncGenerator<Uint8Array> {
  if (format.head !== '') yield Buffer.from(format.head);
  let chunk = Buffer.alloc(0);
  let length = 0;
  for await (const page of entries.pages()) {
    for (const entry of page) {
      const line = format.line(entry);
      // A character takes at most three bytes.
      if (length + 3 * line.length > chunk.length) {
        if (length > 0) yield chunk.subarray(0, length);
        chunk = Buffer.alloc(3 * line.length > CHUNK_BYTES ? Buffer.byteLength(line) : CHUNK_BYTES);
        length = 0;
      }
      length += chunk.write(line, length);
    }
  }
  if (length > 0) yield chunk.subarray(0, length);
}
