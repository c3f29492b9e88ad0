import { type EditResult, readEditedEntry, requireNewId } from '../../../core/dlq/edited-entry.ts';
import { countEntries, formatCount } from '../../../core/text/counted.ts';
import type { Client } from '../../client/client.ts';
import type { CommonFlags } from '../../client/with-client.ts';
import { mayHaveTakenEffect, misuse, withProgress } from '../../failure.ts';
import { objectsOf } from '../../input/json-values.ts';
import { type Line, NDJSON, partsOf } from '../../input/lines.ts';
import { type Source, withSource } from '../../input/source.ts';
import { type Paragraph, report } from '../../terminal/output.ts';
import { progressBar } from '../../terminal/progress-bar.ts';
import { safeLine } from '../../terminal/safe-text.ts';

interface EditFlags extends CommonFlags {
  readonly file: string;
  readonly dryRun?: boolean;
}

const REJECTIONS_SHOWN = 10;

/** `reprise dlq edit` */
export async function editEntries(client: Client, flags: EditFlags): Promise<void> {
  const result = await withSource(flags.file, client.signal, async (source) => {
    // The file is sent in parts. It is read through first, so that a file with an invalid entry changes nothing.
    const total = await count(source).catch((error) => {
      throw withProgress(error, 'Nothing was changed.', { edited: 0 });
    });
    return send(client, flags, source, total);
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
    const { payload, payloadText, ...rest } = entry;
    const fields = JSON.stringify({ ...rest, payload_text: payloadText });
    yield { number: seen.size, text: payload === undefined ? fields : `${fields.slice(0, -1)},"payload":${payload}}` };
  }
}

async function count(source: Source): Promise<number> {
  let total = 0;
  for await (const { number } of requestLinesOf(source)) total = number;
  if (total === 0) throw misuse(`There is nothing in ${source.name}, as after an export or a filter that failed.`);
  return total;
}

async function send(client: Client, { dryRun }: EditFlags, source: Source, total: number): Promise<EditResult> {
  const sum: EditResult = { edited: 0, unchanged: 0, rejected: [] };
  const bar = progressBar('entries');
  try {
    for await (const { body, last } of partsOf(requestLinesOf(source))) {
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
