import { LIMITS } from '../limits.ts';
import { mapValues } from '../map-values.ts';
import { RepriseError } from '../reprise-error.ts';
import { cleanText } from '../text/clean-text.ts';
import { toBase64 } from './body.ts';

/** The value of a header. It has every type that a broker may give. */
export type HeaderValue =
  string | number | boolean | null | bigint | Date | Uint8Array | readonly HeaderValue[] | MessageHeaders;

/** A message's headers, or a table inside one of them. A header that is undefined is left out. */
export interface MessageHeaders {
  readonly [name: string]: HeaderValue | undefined;
}

/**
 * Headers as JSON. A value that JSON cannot hold is an object with one field: `$bytes` (Base64), `$bigint`, `$date` or
 * `$number`. A table that could be mistaken for one of those is wrapped in `$table`.
 */
export type JsonHeaders = Record<string, unknown>;

const TAGS = new Map<string, (text: string) => HeaderValue>([
  ['$bytes', (text) => Buffer.from(text, 'base64')],
  ['$bigint', (text) => BigInt(text)],
  ['$date', (text) => new Date(text)],
  ['$number', (text) => Number(text)],
]);

export function headersToJson(headers: MessageHeaders, depth = 1): JsonHeaders {
  return mapValues(headers, (value, name) => (value === undefined ? undefined : valueToJson(value, name, depth)));
}

export function headersFromJson(headers: JsonHeaders): MessageHeaders {
  return mapValues(headers, valueFromJson);
}

function valueToJson(value: unknown, name: string, depth: number): unknown {
  if (typeof value === 'string' || typeof value === 'boolean' || value === null) return value;
  if (typeof value === 'bigint') return { $bigint: String(value) };
  if (Object.is(value, -0)) return { $number: '-0' };
  if (typeof value === 'number') return Number.isFinite(value) ? value : { $number: String(value) };
  if (value instanceof Uint8Array) return { $bytes: toBase64(value) };
  if (value instanceof Date && !Number.isNaN(value.getTime())) return { $date: value.toISOString() };
  if (depth > LIMITS.jsonDepth) throw badHeader(name, `is nested more than ${LIMITS.jsonDepth} levels deep`);
  if (Array.isArray(value)) return Array.from(value, (item) => valueToJson(item, name, depth + 1));
  if (!isTable(value)) throw badHeader(name, 'must be text, a number, a boolean, a date, bytes, a list or an object');
  const table = headersToJson(value, depth + 1);
  return tagOf(table) === undefined ? table : { $table: table };
}

function valueFromJson(value: unknown, name: string): HeaderValue {
  if (typeof value !== 'object' || value === null) return value as HeaderValue;
  if (Array.isArray(value)) return value.map((item) => valueFromJson(item, name));
  const table = value as JsonHeaders;
  const tag = tagOf(table);
  if (tag === undefined) return headersFromJson(table);
  const inner = table[tag];
  if (tag === '$table' && isTable(inner)) return headersFromJson(inner);
  const read = TAGS.get(tag);
  if (!read || typeof inner !== 'string' || !isWellFormed(tag, inner)) throw badHeader(name, `has a bad ${tag}`);
  return read(inner);
}

function isWellFormed(tag: string, text: string): boolean {
  if (tag === '$bytes') return isBase64(text);
  if (tag === '$bigint') return /^-?\d{1,1000}$/.test(text);
  return tag === '$date' ? !Number.isNaN(Date.parse(text)) : /^(NaN|-?Infinity|-0)$/.test(text);
}

export function isBase64(text: string): boolean {
  return text.length % 4 === 0 && /^[A-Za-z\d+/]*={0,2}$/.test(text);
}

/** The tag of a value in `JsonHeaders`, if it has one. */
export function tagOf(table: JsonHeaders): string | undefined {
  const [name = '', other] = Object.keys(table);
  return other === undefined && (TAGS.has(name) || name === '$table') ? name : undefined;
}

export function isTable(value: unknown): value is MessageHeaders {
  return Object.prototype.toString.call(value) === '[object Object]';
}

function badHeader(name: string, problem: string): RepriseError {
  return new RepriseError('invalid_input', `The header "${cleanText(name, 200)}" ${problem}.`);
}
