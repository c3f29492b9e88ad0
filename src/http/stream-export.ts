import type { Export } from '../dlq/export.ts';
import type { ExportFormat } from './export-formats.ts';

const CHUNK_LENGTH = 64 * 1024;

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
  const encoder = new TextEncoder();
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await chunks.next().catch((error: unknown) => {
        report(error);
        throw error;
      });
      if (done) controller.close();
      else controller.enqueue(encoder.encode(value));
    },
    cancel: async () => void (await chunks.return(undefined)),
  });
}

async function* chunksOf(entries: Export, format: ExportFormat): AsyncGenerator<string> {
  let chunk = format.head;
  for await (const entry of entries) {
    chunk += format.line(entry);
    if (chunk.length < CHUNK_LENGTH) continue;
    yield chunk;
    chunk = '';
  }
  if (chunk !== '') yield chunk;
}
