import type { ImportResult } from '../../../core/dlq/exported-entry.ts';
import type { List } from '../../../core/list.ts';
import type { QueueInfo } from '../../../core/queues/queue-view.ts';
import { readAhead } from '../../../core/read-ahead.ts';
import { countEntries, formatCount } from '../../../core/text/counted.ts';
import { similarName } from '../../../core/validate.ts';
import type { Wire } from '../../../http/wire.ts';
import type { Client } from '../../client/client.ts';
import type { CommonFlags } from '../../client/with-client.ts';
import { mayHaveTakenEffect, misuse, withProgress } from '../../failure.ts';
import { linesOf, NDJSON, type Part, partsOf } from '../../input/lines.ts';
import { type Source, withSource } from '../../input/source.ts';
import { report } from '../../terminal/output.ts';
import { progressBar } from '../../terminal/progress-bar.ts';

/** `reprise dlq import` */
export async function importEntries(
  client: Client,
  flags: CommonFlags & { dryRun?: boolean },
  file = '-',
): Promise<void> {
  if (file === '-' && process.stdin.isTTY) throw misuse('Name the file to import, or pipe it in.');
  const result = await withSource(file, client.signal, async (source) => {
    // The file is sent in parts, and each part is one transaction. Check every part first, so that a file with an
    // invalid line imports nothing.
    const checked = await check(client, source).catch((error) => {
      throw withProgress(error, 'Nothing was imported.', { imported: 0 });
    });
    return flags.dryRun ? checked.result : store(client, source, checked.lines);
  });
  const { imported, duplicates, new_queues: newQueues = [] } = result;
  const notes = await describeNewQueues(client, newQueues, flags.dryRun ? 'Would create' : 'Created');
  const skipped =
    duplicates > 0
      ? `, leaving out ${formatCount(duplicates)} that ${duplicates === 1 ? 'is' : 'are'} here already`
      : '';
  await report(flags, flags.dryRun ? { ...result, dry_run: true } : result, () => [
    `${flags.dryRun ? 'Would import' : 'Imported'} ${countEntries(imported)}${skipped}.`,
    ...notes,
  ]);
}

/** A sentence for each new queue. One whose name is close to an older queue's may have been mistyped. */
async function describeNewQueues(client: Client, names: readonly string[], verb: string): Promise<string[]> {
  if (names.length === 0) return [];
  const { items } = await client.get<List<QueueInfo>>('/v1/admin/queues');
  const isNew = new Set(names);
  const older = items.map(({ name }) => name).filter((name) => !isNew.has(name));
  return names.map((name) => {
    const similar = similarName(name, older);
    return `${verb} the queue "${name}", which did not exist.${similar ? ` Did you mean "${similar}"?` : ''}`;
  });
}

async function check(client: Client, source: Source): Promise<{ result: Wire<ImportResult>; lines: number }> {
  const result = { imported: 0, duplicates: 0 };
  let lines = 0;
  // A check changes nothing, so the next part is sent before this one is answered. The earliest error is still thrown.
  let previous: Promise<void> | undefined;
  try {
    for await (const part of partsOf(linesOf(source))) {
      if (lines === 0 && !part.body.trimStart().startsWith('{'))
        throw misuse(
          `Line ${part.first} of ${source.name} is not an entry. Only an NDJSON export can be imported, not CSV or a JSON array.`,
        );
      const sent = send(client, part, result, true);
      const ended = sent.catch(() => {});
      await previous?.catch((error) => ended.then(() => Promise.reject(error)));
      [previous, lines] = [sent, part.last];
    }
  } finally {
    await previous;
  }
  if (lines === 0)
    throw misuse(`There is nothing in ${source.name}, as after an export that failed or matched nothing.`);
  return { result, lines };
}

async function store(client: Client, source: Source, lines: number): Promise<Wire<ImportResult>> {
  const result = { imported: 0, duplicates: 0 };
  const bar = progressBar('lines');
  let through = 0;
  try {
    for await (const part of readAhead(partsOf(linesOf(source)))) {
      await send(client, part, result, false);
      through = part.last;
      if (process.stderr.isTTY) bar.update(through, lines);
    }
    return result;
  } catch (error) {
    const progress = `Imported ${countEntries(result.imported)}${through > 0 ? `, up to line ${through}` : ''}${mayHaveTakenEffect(error) ? ', and perhaps the next part' : ''}.`;
    throw withProgress(error, `${progress} Run this again for the rest: no entry is stored twice.`, result);
  } finally {
    bar.stop();
  }
}

async function send(client: Client, { first, body }: Part, sum: Wire<ImportResult>, dryRun: boolean): Promise<void> {
  const { imported, duplicates, new_queues } = await client.call<ImportResult>('POST', '/v1/admin/dlq/import', {
    query: { first_line: first, dry_run: dryRun },
    headers: NDJSON,
    body,
  });
  sum.imported += imported;
  sum.duplicates += duplicates;
  if (new_queues) sum.new_queues = [...new Set([...(sum.new_queues ?? []), ...new_queues])];
}
