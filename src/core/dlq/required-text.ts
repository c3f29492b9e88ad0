import { isJsonNumber, withoutTrailingZeros } from '../text/json-number.ts';
import { ANY, type Condition } from './condition.ts';

// A database finds a piece of text much faster than it reads JSON. These functions name pieces that every match must
// contain, so that most rows are ruled out before they are sent to be tested. They must never rule out a match.

const MOST_PIECES = 3;
/** With its wildcards, a piece must fit in the 50 bytes that D1 allows for a pattern. */
const PIECE_BYTES = 40;

/** Characters that JSON can also write with a short escape, or that have a meaning in a `like` pattern. */
const UNSEARCHABLE = /["\\/%_*\p{Control}\p{Surrogate}]/u;

/** Besides those, all that is not ASCII, and the letters that have a second case outside ASCII: `i`, `k` and `s`. */
const UNSEARCHABLE_IN_ANY_CASE = /["\\/%_*iksIKS]|[^ -~]/;

/**
 * Pieces that the JSON text of a matching payload contains, unless it contains `escape`: with a `\u` escape, any
 * character can be written in another way.
 */
export function requiredInPayload(conditions: readonly Condition[]): { pieces: string[]; escape: string } {
  const pieces = [...longest(conditions.flatMap(piecesOfValue)), ...longest(conditions.flatMap(piecesOfName))];
  pieces.splice(MOST_PIECES);
  return { pieces, escape: pieces.every((piece) => /^[ -~]*$/.test(piece)) ? '\\u00' : '\\u' };
}

/** Pieces in lower case that an error, or the JSON of a response, contains if it has `text` in any letter case. */
export function requiredInText(text: string): string[] {
  return longest(text.split(UNSEARCHABLE_IN_ANY_CASE)).map((piece) => piece.toLowerCase());
}

function piecesOfValue(condition: Condition): string[] {
  if (condition.operator === '~') return condition.value.split(UNSEARCHABLE);
  if (condition.operator !== '=') return [];
  const { value } = condition;
  if (isJsonNumber(value)) return [withoutTrailingZeros(value)];
  return /^(true|false|null)$/.test(value) ? [value] : piecesOfString(value);
}

function piecesOfName({ path, operator }: Condition): string[] {
  // A step made of digits may be a position in a list, which is not written anywhere.
  const name = path.findLast((step) => step !== ANY && !/^\d+$/.test(String(step)));
  return operator === 'missing' || name === undefined ? [] : piecesOfString(String(name));
}

function piecesOfString(text: string): string[] {
  const pieces = text.split(UNSEARCHABLE);
  // The opening quote is left out, because a search is slow if its first character is a common one.
  return pieces.with(-1, `${pieces.at(-1)}"`);
}

function longest(pieces: readonly string[]): string[] {
  return [...new Set(pieces)]
    .filter((piece) => piece !== '')
    .sort((a, b) => b.length - a.length)
    .slice(0, MOST_PIECES)
    .map((piece) => piece.slice(0, new TextEncoder().encodeInto(piece, new Uint8Array(PIECE_BYTES)).read));
}
