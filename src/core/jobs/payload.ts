import type { StandardSchemaV1 } from '@standard-schema/spec';
import { LIMITS } from '../limits.ts';
import { RepriseError } from '../reprise-error.ts';
import { cleanText } from '../text/clean-text.ts';
import { JsonDepthGauge, tooDeep } from '../text/json-depth.ts';
import { describeIssues } from '../validate.ts';

const encoder = new TextEncoder();

/** A payload that is JSON text already. It is stored, shown and delivered as exactly these characters. */
export class RawJson {
  readonly text: string;
  /** What an error calls it, such as "line 3". */
  readonly label: string | undefined;

  constructor(text: string, label?: string) {
    if (typeof text !== 'string') throw new RepriseError('invalid_payload', 'RawJson takes a string of JSON text.');
    this.text = text;
    this.label = label;
  }

  /** Throws, because `JSON.stringify` would not keep the exact text of a `RawJson` that is nested in another value. */
  toJSON(): never {
    throw new RepriseError('invalid_payload', 'A RawJson must be the whole payload, not a part of one.');
  }
}

/** A value as JSON text. Refuses what `JSON.stringify` would silently change or drop, such as `NaN` or a `Map`. */
export function encodePayload(value: unknown, maxBytes: number, subject: string): string {
  if (value instanceof RawJson) {
    parsePayload(value.text, maxBytes, subject);
    return value.text;
  }
  const flaw = findFlaw(value, 1, subject);
  const text: string | undefined = flaw ? undefined : JSON.stringify(value);
  if (text === undefined) {
    const place = [subject, ...(flaw?.path ?? [])].join('.');
    const found = flaw?.found ?? 'undefined';
    throw new RepriseError('invalid_payload', `${cleanText(place, 200)} is ${found}, which JSON cannot hold.`);
  }
  checkSize(text, maxBytes, subject);
  return text;
}

/** Parses JSON text, and throws unless it can be stored as a payload. */
export function parsePayload(text: string, maxBytes: number, subject: string): unknown {
  checkSize(text, maxBytes, subject);
  // Each level takes two characters, so shorter text cannot be too deep.
  if (text.length > 2 * LIMITS.jsonDepth) new JsonDepthGauge(LIMITS.jsonDepth, subject).read(text);
  if (/\p{Surrogate}/u.test(text)) throw new RepriseError('invalid_json', `The ${subject} is not valid Unicode.`);
  return parseJson(text, subject);
}

export function parseJson(text: string, subject: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    const problem = text.trim() === '' ? 'it is empty' : cleanText((error as Error).message, 200);
    throw new RepriseError('invalid_json', `The ${subject} is not valid JSON: ${problem}.`);
  }
}

/** Runs a queue's validator on a payload, and returns what the validator makes of it. */
export async function applySchema(schema: StandardSchemaV1, text: string, subject: string): Promise<unknown> {
  return valueOrThrow(await schema['~standard'].validate(JSON.parse(text)), subject);
}

/** The synchronous form of `applySchema`. It throws if the schema is asynchronous. */
export function applySchemaNow(schema: StandardSchemaV1, text: string, subject: string): unknown {
  const result = schema['~standard'].validate(JSON.parse(text));
  if (!(result instanceof Promise)) return valueOrThrow(result, subject);
  result.catch(() => {});
  throw new RepriseError('invalid_input', "addSync cannot wait for the queue's schema, which is asynchronous.");
}

function valueOrThrow(result: StandardSchemaV1.Result<unknown>, subject: string): unknown {
  if (!result.issues) return result.value;
  throw new RepriseError(
    'invalid_payload',
    `The ${subject} does not match the queue's schema: ${describeIssues(result.issues)}`,
  );
}

export function tooLarge(subject: string, maxBytes: number): RepriseError {
  return new RepriseError('too_large', `The ${subject} is larger than the limit of ${maxBytes} bytes.`);
}

export function checkSize(text: string, maxBytes: number, subject: string): void {
  // A UTF-16 unit takes one to three bytes, so most payloads need no encoding to be measured.
  if (text.length * 3 <= maxBytes) return;
  if (text.length > maxBytes || encoder.encode(text).length > maxBytes) throw tooLarge(subject, maxBytes);
}

interface Flaw {
  readonly path: string[];
  readonly found: string;
}

function findFlaw(value: unknown, depth: number, subject: string): Flaw | null {
  if (typeof value === 'string' || typeof value === 'boolean' || value === undefined || value === null) return null;
  if (typeof value === 'number') return Number.isFinite(value) ? null : { path: [], found: String(value) };
  if (typeof (value as { toJSON?: unknown }).toJSON === 'function') {
    return value instanceof Date && Number.isNaN(value.getTime()) ? { path: [], found: 'an invalid Date' } : null;
  }
  if (typeof value !== 'object') return { path: [], found: `a ${typeof value}` };
  if (depth > LIMITS.jsonDepth) throw tooDeep(`${subject} refers to itself or`, LIMITS.jsonDepth);
  const isArray = Array.isArray(value);
  if (!isArray && Object.getPrototypeOf(value) !== Object.prototype) {
    // Built-in containers have a tag of their own; instances of plain classes do not.
    const tag = Object.prototype.toString.call(value).slice(8, -1);
    if (tag !== 'Object') return { path: [], found: `of type ${tag}` };
  }
  for (const key of isArray ? value.keys() : Object.keys(value)) {
    const part = (value as Record<string | number, unknown>)[key];
    // An undefined field is left out, which reads back the same. In a list it would become null.
    if (isArray && part === undefined) return { path: [String(key)], found: 'undefined' };
    const flaw = findFlaw(part, depth + 1, subject);
    if (flaw) return { path: [String(key), ...flaw.path], found: flaw.found };
  }
  return null;
}
