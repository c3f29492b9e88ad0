import { randomUUID } from 'node:crypto';
import { existsSync, statSync } from 'node:fs';
import { open, rename, rm } from 'node:fs/promises';
import { StringDecoder } from 'node:string_decoder';
import { readAhead } from '../../../core/read-ahead.ts';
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
type Write = (bytes: Buffer) => Promise<boolean>;

const [QUOTE, NEWLINE] = [0x22, 0x0a];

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
  const decoder = new StringDecoder();
  const exported = await download(
    client,
    query,
    (bytes) => {
      begun = true;
      return writeExact(process.stdout.isTTY ? decoder.write(bytes) : bytes);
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
      const result = await fill((bytes) => file.appendFile(bytes).then(() => true));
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
    for await (const bytes of readAhead(chunksOf(response, client.signal))) {
      if (!(await write(bytes))) return null;
      if (isCsv) {
        // In CSV, a line that ends inside quotes does not end its row.
        for (const byte of bytes) {
          if (byte === QUOTE) quoted = !quoted;
          else if (byte === NEWLINE && !quoted) rows++;
        }
      } else for (let at = bytes.indexOf(NEWLINE); at !== -1; at = bytes.indexOf(NEWLINE, at + 1)) rows++;
      whole = bytes.at(-1) === NEWLINE && !quoted;
      if (withBar) bar.update(entries(), total);
    }
  } finally {
    bar.stop();
  }
  if (!whole) throw brokenOff('it ends in the middle of an entry');
  if (entries() !== total) note(`${formatCount(total)} matched at the start. Entries changed while the export ran.`);
  return entries();
}

async function* chunksOf({ body }: Response, signal: AbortSignal): AsyncGenerator<Buffer> {
  try {
    for await (const { buffer, byteOffset, byteLength } of body ?? []) {
      signal.throwIfAborted();
      if (byteLength > 0) yield Buffer.from(buffer, byteOffset, byteLength);
    }
  } catch (error) {
    throw signal.aborted ? interruption() : brokenOff(toFailure((error as Error).cause ?? error).message);
  }
}

function brokenOff(reason: string): Failure {
  return new Failure('broken_off', `The export broke off: ${reason.replace(/\.$/, '')}.`);
}
