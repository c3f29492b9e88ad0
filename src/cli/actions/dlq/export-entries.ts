import { randomUUID } from 'node:crypto';
import { existsSync, statSync } from 'node:fs';
import { open, rename, rm } from 'node:fs/promises';
import { counted, formatCount } from '../../../core/text/counted.ts';
import type { Client } from '../../client/client.ts';
import type { CommonFlags } from '../../client/with-client.ts';
import { Failure, fileFailure, interruption, misuse, toFailure, withProgress } from '../../failure.ts';
import { note, report, writeExact } from '../../terminal/output.ts';
import { progressBar } from '../../terminal/progress-bar.ts';
import { type FilterFlags, filterOf } from './filter.ts';

interface Flags extends CommonFlags, FilterFlags {
  readonly output?: string;
  readonly format?: 'ndjson' | 'csv';
  readonly force?: boolean;
}

/** Writes a piece of the export. Returns false when the reader has closed the output. */
type Write = (text: string) => Promise<boolean>;

/**
 * The last line of an export to standard output that failed partway. The command cannot delete a file that the shell
 * has redirected it to, so this line makes `dlq import` refuse the file.
 */
const BROKEN_OFF = '\nEXPORT BROKE OFF: this file is not complete\n';

/** `reprise dlq export` */
export async function exportEntries(client: Client, flags: Flags): Promise<void> {
  const { output = '-', format = /\.csv$/i.test(output) ? 'csv' : 'ndjson' } = flags;
  const query = { ...(await filterOf(client, flags)), format };
  const kind = flags.status ? '' : 'pending ';
  const summary = (entries: number): string => `Exported ${counted(entries, `${kind}entry`, `${kind}entries`)}`;
  if (output !== '-') {
    const exported = await intoFile(output, flags, (write) => download(client, query, write, process.stderr.isTTY));
    return report(flags, { exported, file: output, format }, () => [`${summary(exported ?? 0)} to ${output}.`]);
  }
  let begun = false;
  const exported = await download(
    client,
    query,
    (text) => {
      begun = true;
      return writeExact(text);
    },
    process.stderr.isTTY && !process.stdout.isTTY,
  ).catch(async (error) => {
    if (begun) await writeExact(BROKEN_OFF).catch(() => {});
    throw error;
  });
  if (exported !== null) note(`${summary(exported)}.`);
}

/** Writes to a temporary file, and renames it to `path` only when it is complete and synced to disk. */
async function intoFile<Result>(
  path: string,
  { force }: Flags,
  fill: (write: Write) => Promise<Result>,
): Promise<Result> {
  if (existsSync(path) && !statSync(path).isFile())
    throw misuse(`${path} is not a file. For a pipe, leave out --output.`);
  if (existsSync(path) && !force) throw misuse(`${path} exists already. Choose another name, or add --force.`);
  const partial = `${path}.${randomUUID().slice(0, 8)}.partial`;
  try {
    // The export contains payloads, so only the file's owner may read it.
    const file = await open(partial, 'wx', 0o600);
    try {
      const result = await fill((text) => file.appendFile(text).then(() => true));
      await file.sync();
      await file.close();
      await rename(partial, path);
      return result;
    } finally {
      await file.close();
      await rm(partial, { force: true });
    }
  } catch (error) {
    throw withProgress(fileFailure('write', path, error), `${path} was not written.`);
  }
}

/** Streams the export to `write`. Returns the number of entries, or null if the reader closed the output early. */
async function download(
  client: Client,
  query: { format: string },
  write: Write,
  withBar: boolean,
): Promise<number | null> {
  const response = await client.open('GET', '/v1/admin/dlq/export', { query });
  const announced = response.headers.get('reprise-total');
  if (announced === null) throw await client.unexpectedReply(response);
  const total = Number(announced);
  const isCsv = query.format === 'csv';
  const bar = progressBar('entries', { steady: false });
  let rows = 0;
  // The first row of CSV holds the titles.
  const entries = (): number => Math.max(0, isCsv ? rows - 1 : rows);
  let quoted = false;
  let whole = true;
  try {
    for await (const text of textsOf(response, client.signal)) {
      if (!(await write(text))) return null;
      // In CSV, a line that ends inside quotes does not end its row.
      for (const [mark] of text.matchAll(isCsv ? /["\n]/g : /\n/g)) {
        if (mark === '"') quoted = !quoted;
        else if (!quoted) rows++;
      }
      whole = text.endsWith('\n') && !quoted;
      if (withBar) bar.update(entries(), total);
    }
  } finally {
    bar.stop();
  }
  if (!whole) throw brokenOff('it ends in the middle of an entry');
  if (entries() !== total) note(`${formatCount(total)} matched at the start. Entries changed while the export ran.`);
  return entries();
}

async function* textsOf({ body }: Response, signal: AbortSignal): AsyncGenerator<string> {
  try {
    for await (const text of body?.pipeThrough(new TextDecoderStream('utf-8', { ignoreBOM: true })) ?? []) {
      signal.throwIfAborted();
      yield text;
    }
  } catch (error) {
    throw signal.aborted ? interruption() : brokenOff(toFailure((error as Error).cause ?? error).message);
  }
}

function brokenOff(reason: string): Failure {
  return new Failure('broken_off', `The export broke off: ${reason.replace(/\.$/, '')}.`);
}
