import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { type ParseError, parse, printParseErrorCode } from 'jsonc-parser';
import { tooLarge } from '../../core/jobs/payload.ts';
import { LIMITS } from '../../core/limits.ts';
import { isJson } from '../../core/text/is-json.ts';
import { JsonDepthGauge } from '../../core/text/json-depth.ts';
import { Failure } from '../failure.ts';
import { linesOf } from './lines.ts';
import type { Source } from './source.ts';

/** The one JSON value in a file, as it is written there, without the space around it. */
export async function readDocument(source: Source): Promise<string> {
  if (source.size > LIMITS.largestPayloadBytes) throw tooLarge(`payload in ${source.name}`, LIMITS.largestPayloadBytes);
  // Read the lines only to validate them: `linesOf` throws, with the line number, if a line is not UTF-8.
  for await (const _ of linesOf(source));
  const written = await text(Readable.from(source.chunks()));
  const value = written.trim();
  if (value === '') throw new Failure('invalid_json', `There is nothing in ${source.name}.`);
  if (isJson(value)) return value;

  new JsonDepthGauge(LIMITS.jsonDepth, `payload in ${source.name}`).read(written);
  const errors: ParseError[] = [];
  parse(written, errors, { disallowComments: true });
  const [first] = errors;
  const line = written.slice(0, first?.offset ?? 0).split(/\r\n?|\n/).length;
  const problem = first ? `: ${inWords(first)}` : '';
  throw new Failure('invalid_json', `Line ${line} of ${source.name} is not valid JSON${problem}.`);
}

/** The parser's "CommaExpected" as "comma expected". */
function inWords({ error }: ParseError): string {
  return printParseErrorCode(error)
    .replace(/\B[A-Z]/g, ' $&')
    .toLowerCase();
}
