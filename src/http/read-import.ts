import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { type CheckedEntry, type ImportedEntry, importedEntrySchema } from '../core/dlq/exported-entry.ts';
import { parseJson, type RawJson } from '../core/jobs/payload.ts';
import { LIMITS } from '../core/limits.ts';
import { RepriseError } from '../core/reprise-error.ts';
import { jsonSourceAt } from '../core/text/json-source.ts';
import { validate } from '../core/validate.ts';
import { checkEntry } from '../dlq/import.ts';
import { PAYLOAD_KEY } from './export-formats.ts';
import { readLines } from './read-body.ts';
import type { Incoming } from './read-chunks.ts';
import { camelValue, snakeSchema } from './snake-case.ts';

/** It is compiled at the first import, so that other work does not wait for that. */
let lineSchema: z.ZodType | undefined;

/** An attempt's result lies three levels down in its entry. */
export const EXPORT_DEPTH = LIMITS.jsonDepth + 3;

/** Reads an NDJSON export. Each entry is checked when it is taken. Errors number the lines from `firstLine`. */
export async function readImport(incoming: Incoming, firstLine: number): Promise<Iterable<CheckedEntry>> {
  const lines = await readLines(incoming, LIMITS.importLineBytes, { noun: 'entry', firstLine, maxDepth: EXPORT_DEPTH });
  if (lines.length <= LIMITS.importEntries) return entriesOf(lines);
  throw new RepriseError(
    'too_large',
    `One request imports at most ${LIMITS.importEntries} entries. Send the rest in another.`,
  );
}

function* entriesOf(lines: readonly RawJson[]): Iterable<CheckedEntry> {
  for (const line of lines) yield readEntry(line);
}

function readEntry({ text, label = 'entry' }: RawJson): CheckedEntry {
  function check(fields: Record<string, unknown>, payload: string | undefined): CheckedEntry {
    const exact = fields.payload_text;
    fields.payload_text ??= payload ?? (fields.body_base64 === undefined ? undefined : 'null');
    lineSchema ??= z.compile(snakeSchema(importedEntrySchema));
    const entry = camelValue(validate(lineSchema, fields, label)) as ImportedEntry;
    const checked = checkEntry(entry, label);
    if (exact && payload !== undefined && !isDeepStrictEqual(JSON.parse(payload), JSON.parse(entry.payloadText))) {
      throw new RepriseError(
        'invalid_input',
        `In the ${label}, payload and payload_text differ. Delete the one that is out of date.`,
      );
    }
    return checked;
  }
  // Fast path: an export puts the payload last in each line, so the line is split there and nothing is parsed twice. If
  // both parts are valid JSON, the split was in the right place.
  const cut = text.indexOf(PAYLOAD_KEY);
  if (cut !== -1 && text.endsWith('}')) {
    try {
      const fields = JSON.parse(`${text.slice(0, cut)}}`);
      if (!('payload_text' in fields)) return check(fields, text.slice(cut + PAYLOAD_KEY.length, -1).trim());
    } catch {
      // Either another tool has reordered the line, or the line is invalid. Parsing the whole line below handles both.
    }
  }
  return check(Object(parseJson(text, label)), jsonSourceAt(text, ['payload']));
}
