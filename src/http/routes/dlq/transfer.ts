import { z } from 'zod';
import { importResultSchema } from '../../../core/dlq/exported-entry.ts';
import { exportFilterSchema, noPaging } from '../../../core/dlq/filter.ts';
import { strict } from '../../../core/validate.ts';
import { importOptionsSchema } from '../../../dlq/action-schemas.ts';
import { importEntries } from '../../../dlq/import.ts';
import { INSIDE } from '../../../library/reprise.ts';
import { EXPORT_FORMATS } from '../../export-formats.ts';
import { readImport } from '../../read-import.ts';
import { type Route, route } from '../../route.ts';
import { streamExport } from '../../stream-export.ts';
import { editRoute } from './edit.ts';

export const transferRoutes: readonly Route[] = [
  route({
    method: 'get',
    path: '/v1/admin/dlq/export',
    summary: 'Stream every matching entry as NDJSON, which is complete and can be imported, or as CSV',
    role: 'operator',
    query: strict(
      { ...exportFilterSchema.shape, format: z.enum(['ndjson', 'csv']).default('ndjson') },
      noPaging('An export takes every match'),
    ),
    response: z.string(),
    async run({ reprise, dlq, redaction, query: { format, ...filter } }) {
      const entries = await dlq.export(filter);
      const { report } = reprise[INSIDE].engine.runtime.events;
      return new Response(streamExport(redaction?.hideInExport(entries) ?? entries, EXPORT_FORMATS[format], report), {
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
      const entries = await readImport(call, firstLine);
      // `readImport` has validated the entries. Calling `dlq.import` would validate each of them again.
      const { runtime, calls } = call.reprise[INSIDE].engine;
      return calls.during(() => importEntries(runtime, call.actor, entries, { dryRun }));
    },
  }),
  editRoute,
];
