import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { actorOf } from '../../access/caller.ts';
import { type ImportedEntry, importedEntrySchema, importResultSchema } from '../../core/exported-entry.ts';
import { filterSchema } from '../../core/filter.ts';
import { jsonSourceAt } from '../../core/json-source.ts';
import { LIMITS } from '../../core/limits.ts';
import { parseJson, type RawJson } from '../../core/payload.ts';
import { RepriseError } from '../../core/reprise-error.ts';
import { strict, validate } from '../../core/validate.ts';
import { importOptionsSchema } from '../../dlq/action-schemas.ts';
import type { Export } from '../../dlq/export.ts';
import { checkPayloads, importEntries } from '../../dlq/import.ts';
import { INSIDE } from '../../library/reprise.ts';
import { EXPORT_FORMATS, type ExportFormat, PAYLOAD_KEY } from '../export-formats.ts';
import { readLines } from '../read-body.ts';
import { type Route, route } from '../route.ts';
import { camelValue, snakeSchema } from '../snake-case.ts';

const CHUNK_LENGTH = 64 * 1024;

const lineSchema = snakeSchema(importedEntrySchema);

export const transferRoutes: readonly Route[] = [
  route({
    method: 'get',
    path: '/v1/admin/dlq/export',
    summary: 'Stream every matching entry as NDJSON, which is complete and can be imported, or as CSV',
    role: 'operator',
    query: strict({ ...filterSchema.shape, format: z.enum(['ndjson', 'csv']).default('ndjson') }),
    response: z.string(),
    async run({ reprise, dlq, query: { format, ...filter } }) {
      const entries = await dlq.export(filter);
      const { report } = reprise[INSIDE].engine.runtime.events;
      return new Response(streamOf(chunksOf(entries, EXPORT_FORMATS[format]), report), {
        headers: {
          'content-type': EXPORT_FORMATS[format].type,
          'content-disposition': `attachment; filename="reprise-entries.${format}"`,
          'cache-control': 'no-store',
          'x-content-type-options': 'nosniff',
          'reprise-total': String(entries.total),
        },
      });
    },
  }),
  route({
    method: 'post',
    path: '/v1/admin/dlq/import',
    summary: 'Store up to 5,000 entries from an NDJSON export, all or none, skipping those that are here already',
    role: 'operator',
    query: strict({
      ...importOptionsSchema.shape,
      firstLine: z
        .int()
        .min(1)
        .default(1)
        .describe('The number that errors give to the first line, for a file sent in parts'),
    }),
    rawBody: { 'application/x-ndjson': z.string() },
    response: importResultSchema,
    async run(call) {
      const { dryRun, firstLine } = call.query;
      const lines = await readLines(call, LIMITS.importLineBytes, {
        noun: 'entry',
        firstLine,
        maxDepth: LIMITS.jsonDepth + 3,
      });
      if (lines.length > LIMITS.importEntries) {
        throw new RepriseError(
          'too_large',
          `One request imports at most ${LIMITS.importEntries} entries. Send the rest in another.`,
        );
      }
      // Not through `dlq.import`, which would check each entry again.
      const { runtime, calls } = call.reprise[INSIDE].engine;
      const entries = lines.map(readEntry);
      return calls.during(() => importEntries(runtime, actorOf(call.caller), entries, dryRun ?? false));
    },
  }),
];

function readEntry({ text, label = 'entry' }: RawJson): ImportedEntry {
  function check(fields: Record<string, unknown>, payload: string | undefined): ImportedEntry {
    const exact = fields.payload_text;
    fields.payload_text ??= payload;
    const entry = camelValue(validate(lineSchema, fields, label)) as ImportedEntry;
    checkPayloads(entry, label);
    if (exact && payload !== undefined && !isDeepStrictEqual(JSON.parse(payload), JSON.parse(entry.payloadText))) {
      throw new RepriseError(
        'invalid_input',
        `In the ${label}, payload and payload_text differ. Delete the one that is out of date.`,
      );
    }
    return entry;
  }
  // An export ends each line with the payload. If what stands before it and the payload are each valid JSON, the cut
  // was in the right place, and nothing is parsed twice.
  const cut = text.indexOf(PAYLOAD_KEY);
  if (cut !== -1 && text.endsWith('}')) {
    try {
      const fields = JSON.parse(`${text.slice(0, cut)}}`);
      if (!('payload_text' in fields)) return check(fields, text.slice(cut + PAYLOAD_KEY.length, -1).trim());
    } catch {
      // Another tool has rewritten the line, or it is wrong. Reading it whole tells which.
    }
  }
  return check(Object(parseJson(text, label)), jsonSourceAt(text, ['payload']));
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

/** It reads on only as the client does. A fault breaks the reply off, so that a part cannot pass for the whole. */
function streamOf(chunks: AsyncGenerator<string>, report: (error: unknown) => void): ReadableStream<Uint8Array> {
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
