import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { encodePayload, RawJson, tooLarge } from '../../../core/jobs/payload.ts';
import { LIMITS } from '../../../core/limits.ts';
import { counted } from '../../../core/text/counted.ts';
import { isJson, startsAsNdjson } from '../../../core/text/is-json.ts';
import type { AddResult } from '../../../engine/jobs/additions.ts';
import { type Client, path } from '../../client/client.ts';
import type { CommonFlags } from '../../client/with-client.ts';
import { Failure, mayHaveTakenEffect, misuse, toFailure, withProgress } from '../../failure.ts';
import { readDocument } from '../../input/json-document.ts';
import { type Line, linesOf, NDJSON, type Part, partsOf } from '../../input/lines.ts';
import { type Source, withSource } from '../../input/source.ts';
import { report } from '../../terminal/output.ts';
import { progressBar } from '../../terminal/progress-bar.ts';
import { warnIfHeld } from '../flow/warn-if-held.ts';
import { messageHeaders } from './message-headers.ts';

interface Flags extends CommonFlags {
  readonly file?: string;
  readonly format?: 'json' | 'ndjson';
  readonly contentType?: string;
  readonly header?: readonly string[];
  readonly delay?: string;
  readonly runAt?: string;
  readonly onDuplicate?: string;
  readonly priority?: string;
  readonly group?: string;
  readonly orderKey?: string;
  readonly key?: string;
  readonly keyFor?: string;
  readonly idempotencyKey?: string;
  readonly fromLine?: number;
}

/** The first line of an array that spans lines. */
const OPENS_ARRAY = /^\s*\[(.*[,{])?\s*$/;

/** `reprise add` */
export async function add(client: Client, flags: Flags, queue: string, payload = '-'): Promise<void> {
  const { file, idempotencyKey = '' } = flags;
  if (/[^!-~]/.test(idempotencyKey)) throw misuse('--idempotency-key must be ASCII, with no spaces.');
  const isBytes = flags.contentType !== undefined;
  if (isBytes && (flags.format !== undefined || flags.fromLine !== undefined))
    throw misuse('--content-type adds the whole input as one body, so it does not go with --format or --from-line.');
  if (payload === '-') {
    if ((file ?? '-') === '-' && process.stdin.isTTY) throw misuse('Give a payload, or --file, or pipe the jobs in.');
    await withSource(file ?? '-', client.signal, (source) => addFrom(client, flags, queue, source));
  } else {
    if (
      file !== undefined ||
      flags.format === 'ndjson' ||
      flags.fromLine !== undefined ||
      (!isBytes && startsAsNdjson(payload))
    )
      throw misuse('An argument is one payload. For a file or NDJSON, use --file or standard input in its place.');
    if (!isJson(payload) && existsSync(payload)) throw misuse(`To add what is in a file, write --file ${payload}`);
    await addOne(client, flags, queue, payload);
  }
  await warnIfHeld(client, async () => [queue]);
}

async function addFrom(client: Client, flags: Flags, queue: string, source: Source): Promise<void> {
  const nothingAdded = (error: unknown): never => {
    throw withProgress(error, 'Nothing was added.', { ids: [] });
  };
  if (flags.contentType !== undefined) {
    if (source.size > LIMITS.largestPayloadBytes) throw tooLarge(`body in ${source.name}`, LIMITS.largestPayloadBytes);
    return addOne(client, flags, queue, new Uint8Array(await buffer(Readable.from(source.chunks()))));
  }
  const format = flags.format ?? (await formatOf(source, flags).catch(nothingAdded));
  if (format === 'json') {
    if (flags.fromLine !== undefined) throw misuse('--from-line goes with NDJSON.');
    return addOne(client, flags, queue, await readDocument(source).catch(nothingAdded));
  }
  if (flags.key !== undefined) throw misuse('--key is for one job. For NDJSON, use --idempotency-key.');
  const lines = (): AsyncIterable<Line> => linesFrom(source, flags.fromLine ?? 1);
  const total = await check(source, lines()).catch(nothingAdded);
  await addLines(client, flags, queue, lines(), total);
}

/**
 * Decides whether the input is one JSON value or NDJSON. When one value spans several lines, neither its first line nor
 * its last line is valid JSON alone. So if either line is valid, the input is NDJSON.
 */
async function formatOf(source: Source, { fromLine }: Flags): Promise<'json' | 'ndjson'> {
  if (/\.(ndjson|jsonl)$/i.test(source.name) || fromLine !== undefined) return 'ndjson';
  if (source.size > LIMITS.largestPayloadBytes) return 'ndjson';
  let first: Line | undefined;
  let last: Line | undefined;
  for await (last of linesOf(source)) {
    first ??= last;
    if (last.number > first.number && isJson(first.text)) return 'ndjson';
  }
  if (first && last !== first && isJson(last?.text ?? '')) return 'ndjson';
  if (!first?.text.trimStart().startsWith('[')) return 'json';
  throw arrayIn(source);
}

function arrayIn(source: Source): Failure {
  return misuse(
    `There is a JSON array in ${source.name}. To add it as one job, give --format json. ` +
      'For a job of each item, put one on each line, with no brackets or commas between them.',
  );
}

async function* linesFrom(source: Source, first: number): AsyncGenerator<Line> {
  for await (const line of linesOf(source)) if (line.number >= first) yield line;
}

/**
 * Validates every line and returns the number of jobs. The lines are stored in several transactions, so this must come
 * first for a file with an invalid line to add nothing.
 */
async function check(source: Source, lines: AsyncIterable<Line>): Promise<number> {
  let total = 0;
  for await (const { number, text } of lines) {
    if (total === 0 && OPENS_ARRAY.test(text)) throw arrayIn(source);
    encodePayload(new RawJson(text), LIMITS.largestPayloadBytes, `payload on line ${number} of ${source.name}`);
    total++;
  }
  if (total === 0) throw new Failure('invalid_json', `There are no jobs in ${source.name}.`);
  return total;
}

function queryOf({ delay, runAt, onDuplicate, priority, group, orderKey, key, keyFor, contentType }: Flags): object {
  return {
    content_type: contentType,
    delay,
    run_at: runAt,
    on_duplicate: onDuplicate,
    priority,
    group,
    order_key: orderKey,
    key,
    key_for: keyFor,
  };
}

function againWith(key: string): string {
  return `Run this again with --idempotency-key ${key} to add only what is missing.`;
}

async function addOne(
  client: Client,
  flags: Flags,
  queue: string,
  body: string | Uint8Array<ArrayBuffer>,
): Promise<void> {
  const keyed = flags.key !== undefined || flags.keyFor !== undefined;
  const key = flags.idempotencyKey ?? (keyed ? undefined : randomUUID());
  const headers = { ...messageHeaders(flags.header), ...(key !== undefined && { 'idempotency-key': key }) };
  const result = await client
    .call<AddResult>('POST', path`/v1/queues/${queue}/jobs`, { query: queryOf(flags), headers, body })
    .catch((error) => {
      if (!mayHaveTakenEffect(error)) throw error;
      const progress = `The job may have been added anyway.${key === undefined ? '' : ` ${againWith(key)}`}`;
      throw withProgress(error, progress, { idempotency_key: key });
    });
  const asDuplicate =
    flags.onDuplicate === 'replace'
      ? `Replaced ${result.id}, which was waiting with this key.`
      : `Nothing was added: ${result.id} has this key already.`;
  await report(flags, result, () => [result.duplicate ? asDuplicate : `Added ${result.id} to ${queue}.`]);
}

async function addLines(
  client: Client,
  flags: Flags,
  queue: string,
  lines: AsyncIterable<Line>,
  total: number,
): Promise<void> {
  const key = flags.idempotencyKey ?? randomUUID();
  const bar = progressBar('jobs');
  const ids: string[] = [];
  let sent: Part | undefined;
  let through = 0;
  try {
    for await (sent of partsOf(lines)) {
      const reply = await client.call<{ ids: string[] }>('POST', path`/v1/queues/${queue}/jobs`, {
        query: queryOf(flags),
        headers: { ...NDJSON, ...messageHeaders(flags.header), 'idempotency-key': `${key}:${sent.first}` },
        body: sent.body,
      });
      ids.push(...reply.ids);
      through = sent.last;
      if (process.stderr.isTTY && total > reply.ids.length) bar.update(ids.length, total);
    }
  } catch (error) {
    const { code, message, details } = toFailure(error);
    // The server numbers the lines of each request from 1. Convert its number to the line number in the file.
    const inFile = message.replace(/(?<=payload on line )\d+/, (line) => String(Number(line) + (sent?.first ?? 1) - 1));
    const stored = through === 0 ? 'Nothing was added' : `Added ${counted(ids.length, 'job')}, up to line ${through}`;
    let progress = `${stored}.`;
    if (mayHaveTakenEffect(error))
      progress = `${stored}, unless lines ${sent?.first} to ${sent?.last} got through too. ${againWith(key)}`;
    else if (through > 0)
      progress = `${stored}, and none after it. For the rest, run this again with --from-line ${through + 1}`;
    throw withProgress(new Failure(code, inFile, details), progress, {
      ids,
      through_line: through,
      idempotency_key: key,
    });
  } finally {
    bar.stop();
  }
  const earlier = flags.idempotencyKey === undefined ? '' : ', counting any that this key had added before';
  await report(flags, { ids }, () => [`Added ${counted(ids.length, 'job')} to ${queue}${earlier}.`]);
}
