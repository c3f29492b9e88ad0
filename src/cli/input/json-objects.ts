import { LIMITS } from '../../core/limits.ts';
import { Failure } from '../failure.ts';
import { type Line, linesOf } from './lines.ts';
import type { Source } from './source.ts';

const BRACKET = /[[\]{}]/;
const STRING_OR_BRACKET = /"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{}]/g;

/**
 * The objects in a file, each as one line with the number of the line on which it starts. They may be one to a line or
 * spread over many, and may follow each other or be the items of a list. Their insides are not checked.
 */
export async function* objectsOf(source: Source): AsyncGenerator<Line> {
  let depth = 0;
  let first = 0;
  let held = '';
  const refuse = (number: number, problem: string): never => {
    throw new Failure('invalid_json', `Line ${number} of ${source.name} ${problem}.`);
  };
  const requireNothing = (number: number, between: string): void => {
    if (/[^\s,[\]]/.test(between)) refuse(number, 'is not an entry. Only an NDJSON export can be used, not CSV');
  };
  for await (const { number, text } of linesOf(source)) {
    let start = 0;
    for (const { 0: token, index } of BRACKET.test(text) ? text.matchAll(STRING_OR_BRACKET) : []) {
      if (depth === 0 && token === '{') {
        requireNothing(number, text.slice(start, index));
        [depth, first, start] = [1, number, index];
      } else if (depth === 0) continue;
      else if (token === '{' || token === '[') depth++;
      else if ((token === '}' || token === ']') && --depth === 0) {
        yield { number: first, text: held + text.slice(start, index + 1) };
        [held, start] = ['', index + 1];
      }
    }
    if (depth === 0) requireNothing(number, text.slice(start));
    else held += `${text.slice(start)} `;
    if (held.length > LIMITS.importLineBytes) break;
  }
  if (depth > 0) refuse(first, 'starts an entry that does not end, or is too large');
}
