import { type EditResult, readEditedEntry, requireNewId } from '../../../core/dlq/edited-entry.ts';
import { countEntries, formatCount } from '../../../core/text/counted.ts';
import type { Client } from '../../client/client.ts';
import type { CommonFlags } from '../../client/with-client.ts';
import { mayHaveTakenEffect, misuse, withProgress } from '../../failure.ts';
import { objectsOf } from '../../input/json-objects.ts';
import { type Line, NDJSON, type Part, partsOf } from '../../input/lines.ts';
import { type Source, withSource } from '../../input/source.ts';
import { type Paragraph, report } from '../../terminal/output.ts';
import { progressBar } from '../../terminal/progress-bar.ts';
import { safeLine } from '../../terminal/safe-text.ts';

interface EditFlags extends CommonFlags {
  readonly file: string;
  readonly dryRun?: boolean;
}

const REJECTIONS_SHOWN = 10;

/** Requests of up to this many characters in all are kept in memory. A larger file is read a second time. */
const KEPT_LENGTH = 32 * 1024 * 1024;

/** The requests for a file that has been checked, and its number of entries. */
interface Requests {
  readonly parts: Iterable<Part> | AsyncIterable<Part>;
  readonly total: number;
}

/** `reprise dlq edit` */
export async function editEntries(client: Client, flags: EditFlags): Promise<void> {
  const result = await withSource(flags.file, client.signal, async (source) => {
    // The file is sent in parts. It is read through first, so that a file with an invalid entry changes nothing.
    const requests = await check(source).catch((error) => {
      throw withProgress(error, 'Nothing was changed.', { edited: 0 });
    });
    return send(client, flags, requests);
  });
  await report(flags, flags.dryRun ? { ...result, dry_run: true } : result, () => describe(result, flags));
  if (result.rejected.length > 0) process.exitCode = 1;
}

/** The file's entries without the fields that an edit does not need, numbered from 1. */
async function* requestLinesOf(source: Source): AsyncGenerator<Line> {
  const seen = new Set<string>();
  for await (const { number, text } of objectsOf(source)) {
    const subject = `entry on line ${number} of ${source.name}`;
    const entry = readEditedEntry(text, subject);
    requireNewId(seen, entry, subject);
    const { payload, payloadText, bodyBase64, ...rest } = entry;
    const fields = JSON.stringify({ ...rest, payload_text: payloadText, body_base64: bodyBase64 });
    yield { number: seen.size, text: payload === undefined ? fields : `${fields.slice(0, -1)},"payload":${payload}}` };
  }
}

async function check(source: Source): Promise<Requests> {
  const kept: Part[] = [];
  let [total, length] = [0, 0];
  for await (const part of partsOf(requestLinesOf(source))) {
    total = part.last;
    length += part.body.length;
    if (length <= KEPT_LENGTH) kept.push(part);
  }
  if (total === 0) throw misuse(`There is nothing in ${source.name}, as after an export or a filter that failed.`);
  return { total, parts: length <= KEPT_LENGTH ? kept : partsOf(requestLinesOf(source)) };
}

async function send(client: Client, { dryRun }: EditFlags, { parts, total }: Requests): Promise<EditResult> {
  const sum: EditResult = { edited: 0, unchanged: 0, rejected: [] };
  const bar = progressBar('entries');
  try {
    for await (const { body, last } of parts) {
      const request = { query: { dry_run: dryRun }, headers: NDJSON, body };
      const { edited, unchanged, rejected } = await client.call<EditResult>('POST', '/v1/admin/dlq/edit', request);
      sum.edited += edited;
      sum.unchanged += unchanged;
      sum.rejected.push(...rejected);
      if (process.stderr.isTTY) bar.update(last, total);
    }
    return sum;
  } catch (error) {
    if (dryRun) throw error;
    const progress = `Edited ${countEntries(sum.edited)}${mayHaveTakenEffect(error) ? ', and perhaps more' : ''}.`;
    throw withProgress(error, `${progress} Run this again for the rest: no change is stored twice.`, sum);
  } finally {
    bar.stop();
  }
}

function describe({ edited, unchanged, rejected }: EditResult, { dryRun }: EditFlags): Paragraph[] {
  const others = Object.entries({ unchanged, rejected: rejected.length })
    .filter(([, number]) => number > 0)
    .map(([name, number]) => `; ${formatCount(number)} ${name}`);
  const reasons = rejected.slice(0, REJECTIONS_SHOWN).map(({ id, reason }) => safeLine(`${id}: ${reason}`));
  return [
    `${dryRun ? 'Would edit' : 'Edited'} ${countEntries(edited)}${others.join('')}.`,
    reasons.length > 0 && reasons.join('\n'),
    rejected.length > reasons.length && 'To list all that were rejected, add --json.',
    edited > 0 && !dryRun && 'Nothing was sent. To send them: reprise dlq replay, with the filter of the export.',
  ];
}
