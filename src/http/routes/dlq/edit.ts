import { z } from 'zod';
import { editResultSchema, readEditedEntry } from '../../../core/dlq/edited-entry.ts';
import { LIMITS } from '../../../core/limits.ts';
import { RepriseError } from '../../../core/reprise-error.ts';
import { importOptionsSchema } from '../../../dlq/action-schemas.ts';
import { editEntries } from '../../../dlq/edit-entries.ts';
import { INSIDE } from '../../../library/reprise.ts';
import { readLines } from '../../read-body.ts';
import { EXPORT_DEPTH } from '../../read-import.ts';
import { type Route, route } from '../../route.ts';

export const editRoute: Route = route({
  method: 'post',
  path: '/v1/admin/dlq/edit',
  summary: 'Store the changed payloads of up to 5,000 exported entries as revisions, and send nothing',
  role: 'operator',
  query: importOptionsSchema,
  rawBody: { 'application/x-ndjson': z.string() },
  response: editResultSchema,
  async run(call) {
    const lines = await readLines(call, LIMITS.importLineBytes, { noun: 'entry', maxDepth: EXPORT_DEPTH });
    if (lines.length > LIMITS.importEntries) {
      const most = `One request edits at most ${LIMITS.importEntries} entries.`;
      throw new RepriseError('too_large', `${most} Send the rest in another.`);
    }
    const entries = lines.map(({ text, label = 'entry' }) => readEditedEntry(text, label));
    await call.redaction?.refuseReplacing({ ids: entries.map(({ id }) => id) });
    // The entries have been validated. Calling `dlq.edit` would validate each of them again.
    const { runtime, calls } = call.reprise[INSIDE].engine;
    return calls.during(() => editEntries(runtime, call.actor, entries, call.query, call.caller));
  },
});
