import { isUtf8 } from 'node:buffer';
import { LIMITS } from '../../core/limits.ts';
import { Failure } from '../failure.ts';
import type { Source } from './source.ts';

const [LF, CR] = [0x0a, 0x0d];

/**
 * The most characters in one request. A character may take three bytes. A longer line is sent in a request of its own.
 */
const PART_LENGTH = 4 * 1024 * 1024;

/** The headers of a request whose body is a part. */
export const NDJSON = { 'content-type': 'application/x-ndjson' };

/** A line that is not blank, and its number in the file. */
export interface Line {
  readonly number: number;
  readonly text: string;
}

/**
 * The lines that are sent in one request. `body` keeps blank lines, so that the server's line numbers match the file's.
 */
export interface Part {
  readonly first: number;
  last: number;
  body: string;
}

/** Reads lines that end in LF, CRLF or CR, with or without a byte-order mark. */
export async function* linesOf(source: Source): AsyncGenerator<Line> {
  const decoder = new TextDecoder();
  let pieces: Uint8Array[] = [];
  let held = 0;
  let number = 1;
  let previous: number | undefined;
  const refuse = (problem: string): never => {
    throw new Failure('invalid_json', `Line ${number} of ${source.name} ${problem}.`);
  };
  const take = (): Line => {
    const bytes = pieces.length === 1 ? (pieces[0] as Uint8Array) : Buffer.concat(pieces);
    // UTF-16 without a byte-order mark can be valid UTF-8. Its zero bytes show that it is not.
    if (!isUtf8(bytes) || bytes.includes(0)) refuse('is not UTF-8 text. Save the file as UTF-8');
    [pieces, held] = [[], 0];
    return { number: number++, text: decoder.decode(bytes) };
  };

  for await (const chunk of source.chunks()) {
    let start = 0;
    for (const end of lineEndsIn(chunk)) {
      pieces.push(chunk.subarray(start, end));
      start = end + 1;
      if (chunk[end] === LF && (end === 0 ? previous : chunk[end - 1]) === CR) continue;
      const line = take();
      if (line.text.trim() !== '') yield line;
    }
    previous = chunk.at(-1) ?? previous;
    pieces.push(chunk.subarray(start));
    held += chunk.length - start;
    if (held > LIMITS.importLineBytes) refuse(`is longer than ${LIMITS.importLineBytes} bytes`);
  }
  const line = take();
  if (line.text.trim() !== '') yield line;
}

function lineEndsIn(chunk: Uint8Array): number[] {
  const ends: number[] = [];
  for (const byte of [LF, CR])
    for (let at = chunk.indexOf(byte); at !== -1; at = chunk.indexOf(byte, at + 1)) ends.push(at);
  return ends.sort((a, b) => a - b);
}

/** Groups lines into parts that one request can take. The same file always gives the same parts. */
export async function* partsOf(lines: AsyncIterable<Line>): AsyncGenerator<Part> {
  let part: Part | undefined;
  for await (const { number, text } of lines) {
    if (part && number - part.first < LIMITS.importEntries && part.body.length + text.length <= PART_LENGTH) {
      part.body += '\n'.repeat(number - part.last) + text;
      part.last = number;
      continue;
    }
    if (part) yield part;
    part = { first: number, last: number, body: text };
  }
  if (part) yield part;
}
