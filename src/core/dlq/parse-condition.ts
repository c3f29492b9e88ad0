import { RepriseError } from '../reprise-error.ts';
import { isJsonNumber } from '../text/json-number.ts';
import { endOfString, readString } from '../text/split-json.ts';
import { ANY, type Condition, JSON_TYPES, type JsonType, type Path, PLAIN_NAME } from './condition.ts';

const OPERATOR = /==?|!=|<=?|>=?|~|:/y;
const SPACES = /\s*/y;
const ANY_IN_BRACKETS_OR_INDEX = /\*|\d+/y;

/**
 * Reads one condition of the `where` filter. Throws `invalid_input` with the place and the reason. The place is also in
 * `details.position`, counted from 1. The message does not repeat the condition, which may hold private values.
 */
export function parseCondition(text: string): Condition {
  const reader = new Reader(text);
  const control = text.search(/[\p{Control}\p{Surrogate}]/u);
  if (control !== -1) reader.fail('write a control character as an escape inside quotes, such as "a\\nb"', control);
  reader.match(SPACES);
  const negated = reader.take('!');
  const path = reader.path();
  reader.match(SPACES);
  if (reader.done) return { path, operator: negated ? 'missing' : 'present' };
  if (negated)
    reader.fail('nothing may follow !field, which finds a missing field. For another value, use field!=value');
  const operator = reader.match(OPERATOR) as Extract<Condition, { value: string }>['operator'] | '==' | undefined;
  if (operator === undefined) {
    return reader.fail('expected =, !=, <, <=, >, >=, ~ or :. Write a name with other characters as ["the name"]');
  }
  reader.match(SPACES);
  const value = reader.value();
  if (operator === '=' || operator === '==') return { path, operator: '=', value };
  if (operator === ':') {
    if (JSON_TYPES.includes(value as JsonType)) return { path, operator, value: value as JsonType };
    return reader.fail(`expected a type: ${JSON_TYPES.join(', ')}. To compare with a value, use =`);
  }
  if (operator === '~' && value === '') reader.fail('expected the text to look for after ~');
  if (/[<>]/.test(operator) && !isJsonNumber(value))
    reader.fail(`expected a number after ${operator}, such as 100 or -0.5`);
  return { path, operator, value };
}

/** Reads a path on its own, such as `order.currency`. Throws as `parseCondition` does. */
export function parsePath(text: string): Path {
  const reader = new Reader(text.trim());
  const path = reader.path();
  return reader.done
    ? path
    : reader.fail('expected the end of the path. Write a name with other characters as ["the name"]');
}

class Reader {
  readonly #text: string;
  #at = 0;

  constructor(text: string) {
    this.#text = text;
  }

  get done(): boolean {
    return this.#at === this.#text.length;
  }

  take(character: string): boolean {
    if (this.#text[this.#at] !== character) return false;
    this.#at++;
    return true;
  }

  match(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.#at;
    const found = pattern.exec(this.#text)?.[0];
    this.#at += found?.length ?? 0;
    return found;
  }

  path(): Path {
    // As in jq, a path may start with a dot, and a dot alone is the whole payload.
    if (this.take('.') && /^$|[\s=!<>~:]/.test(this.#text.charAt(this.#at))) return [];
    const path = [this.#step()];
    while (this.take('.') || this.#text[this.#at] === '[') path.push(this.#step());
    return path;
  }

  /** The rest of the text. The place stays at its start, for errors about it. */
  value(): string {
    const rest = this.#text.slice(this.#at).trimEnd();
    if (!rest.startsWith('"')) return rest;
    return (
      readString(rest) ?? this.fail('a value that starts with a quote must be one JSON string, such as "a \\"b\\""')
    );
  }

  fail(reason: string, at = this.#at): never {
    const place = at === this.#text.length ? 'at the end' : `at character ${at + 1}`;
    throw new RepriseError('invalid_input', `${place}, ${reason}.`, { details: { position: at + 1 } });
  }

  #step(): Path[number] {
    if (this.take('*')) return ANY;
    if (!this.take('['))
      return this.match(PLAIN_NAME) ?? this.fail('expected the name of a field, such as order.currency');
    const step = this.match(ANY_IN_BRACKETS_OR_INDEX);
    const name = step === '*' ? ANY : (step ?? this.#quotedName());
    return this.take(']') ? name : this.fail('expected ]');
  }

  #quotedName(): string {
    const end = this.#text[this.#at] === '"' ? endOfString(this.#text, this.#at) + 1 : 0;
    const name = readString(this.#text.slice(this.#at, end)) ?? this.fail('expected a name in quotes, such as ["a.b"]');
    this.#at = end;
    return name;
  }
}
