import { compareJsonNumbers, isJsonNumber, withoutTrailingZeros } from '../text/json-number.ts';
import { endOfString, readString } from '../text/split-json.ts';
import { ANY, type Condition, type JsonType, type Path } from './condition.ts';

// A filter may read a million payloads, so the JSON text is walked in place and nothing is built from it. That also
// keeps numbers exact. As in `JSON.parse`, the last of two equal names counts.

const QUOTE = 0x22;
const COMMA = 0x2c;
const OPEN_LIST = 0x5b;
const OPEN_OBJECT = 0x7b;
const MISSING = -1;

/** Tests the value that starts at `at` in the JSON text, or a field that is `MISSING`. */
type Test = (json: string, at: number) => boolean;

/** Returns the function that says whether a payload, given as JSON text, meets the condition. */
export function conditionMatcher(condition: Condition): (json: string) => boolean {
  const passes = valueTest(condition);
  const test = atPath(condition.path, passes);
  const name = condition.path.at(-1);
  if (condition.operator === 'missing' || typeof name !== 'string' || !/^[a-z_]\w*$/i.test(name))
    return (json) => test(json, skipSpaces(json, 0));
  const ending = `${name}"`;
  return (json) => mayHaveField(json, ending, passes) && test(json, skipSpaces(json, 0));
}

/**
 * False if no field at any depth has a name with this ending and passes the test. That is much quicker to find out than
 * following a path, and rules out most payloads.
 */
function mayHaveField(json: string, ending: string, passes: Test): boolean {
  let tries = 0;
  for (let at = json.indexOf(ending); at !== -1; at = json.indexOf(ending, at + 1)) {
    if (++tries > 4 || passes(json, valueAfterName(json, at + ending.length))) return true;
  }
  return json.includes('\\u');
}

/** The exact JSON text of the first `most` fields at a path. Only a path with `ANY` can lead to more than one. */
export function valuesAt(json: string, path: Path, most: number): string[] {
  const values: string[] = [];
  const collect: Test = (_, at) => at !== MISSING && values.push(json.slice(at, endOfValue(json, at))) >= most;
  atPath(path, collect)(json, skipSpaces(json, 0));
  return values;
}

function atPath(path: Path, test: Test): Test {
  return path.reduceRight<Test>((next, step) => (step === ANY ? inAnyChild(next) : inChild(String(step), next)), test);
}

function valueTest(condition: Condition): Test {
  if (!('value' in condition)) {
    const wanted = condition.operator === 'present';
    return (json, at) => (at !== MISSING && json[at] !== 'n') === wanted;
  }
  const test = presentValueTest(condition);
  return (json, at) => at !== MISSING && test(json, at);
}

function presentValueTest({ operator, value }: Extract<Condition, { value: string }>): Test {
  const compares =
    (holds: (order: number) => boolean): Test =>
    (json, at) =>
      typeAt(json, at) === 'number' && holds(compareJsonNumbers(json.slice(at, endOfValue(json, at)), value));
  const number = isJsonNumber(value) ? withoutTrailingZeros(value) : undefined;
  const equals: Test = (json, at) => {
    const text = textAt(json, at);
    if (text === value) return true;
    return number !== undefined && typeAt(json, at) === 'number' && withoutTrailingZeros(text ?? '') === number;
  };
  const tests: Record<typeof operator, Test> = {
    '=': equals,
    '!=': (json, at) => !equals(json, at),
    '~': (json, at) => textAt(json, at)?.includes(value) ?? false,
    ':': (json, at) => typeAt(json, at) === value,
    '<': compares((order) => order < 0),
    '<=': compares((order) => order <= 0),
    '>': compares((order) => order > 0),
    '>=': compares((order) => order >= 0),
  };
  return tests[operator];
}

function inChild(name: string, next: Test): Test {
  const index = /^(0|[1-9]\d*)$/.test(name) ? Number(name) : undefined;
  const quoted = JSON.stringify(name);
  const ending = quoted.slice(1);
  return (json, at) => {
    const code = json.charCodeAt(at);
    let found = MISSING;
    if (code === OPEN_OBJECT) {
      for (let start = firstChild(json, at); start !== MISSING; ) {
        const end = endOfValue(json, start);
        const value = valueAfterName(json, end);
        // An escape is longer than its character, so a name that is written in another way is longer than the name.
        if (json.startsWith(quoted, start) || (end - start > name.length + 2 && isEscaped(json, start, end, name))) {
          found = value;
          // The rest need not be walked if the name cannot be there again.
          if (!json.includes(ending, value) && !json.includes('\\', value)) break;
        }
        start = nextChild(json, value);
      }
    } else if (code === OPEN_LIST && index !== undefined) {
      found = firstChild(json, at);
      for (let skipped = 0; skipped < index && found !== MISSING; skipped++) found = nextChild(json, found);
    }
    return next(json, found);
  };
}

/** Whether the string from `start` to `end` has escapes, and stands for `name`. */
function isEscaped(json: string, start: number, end: number, name: string): boolean {
  for (let at = start + 1; at < end; at++) {
    const code = json.charCodeAt(at);
    if (code === 0x5c) return textAt(json, start) === name;
    if (code !== name.charCodeAt(at - start - 1)) break;
  }
  return false;
}

/** Where there are no children, the rest of the path is missing. */
function inAnyChild(next: Test): Test {
  return (json, at) => {
    const code = json.charCodeAt(at);
    let start = code === OPEN_LIST || code === OPEN_OBJECT ? firstChild(json, at) : MISSING;
    if (start === MISSING) return next(json, MISSING);
    if (code === OPEN_LIST) {
      for (; start !== MISSING; start = nextChild(json, start)) if (next(json, start)) return true;
      return false;
    }
    const values = new Map<string | undefined, number>();
    while (start !== MISSING) {
      const value = valueAfterName(json, endOfValue(json, start));
      values.set(textAt(json, start), value);
      start = nextChild(json, value);
    }
    return [...values.values()].some((value) => next(json, value));
  };
}

const TYPES: Readonly<Record<string, JsonType>> = {
  '"': 'string',
  '{': 'object',
  '[': 'array',
  t: 'boolean',
  f: 'boolean',
  n: 'null',
};

function typeAt(json: string, at: number): JsonType {
  return TYPES[json.charAt(at)] ?? 'number';
}

/** The text of a string, or a number, `true`, `false` or `null` as it is written. Objects and lists have none. */
function textAt(json: string, at: number): string | undefined {
  const code = json.charCodeAt(at);
  if (code === OPEN_LIST || code === OPEN_OBJECT) return undefined;
  const source = json.slice(at, endOfValue(json, at));
  if (code !== QUOTE) return source;
  return source.includes('\\') ? readString(source) : source.slice(1, -1);
}

function firstChild(json: string, open: number): number {
  const start = skipSpaces(json, open + 1);
  return isClosing(json.charCodeAt(start)) ? MISSING : start;
}

function nextChild(json: string, value: number): number {
  const after = skipSpaces(json, endOfValue(json, value));
  return json.charCodeAt(after) === COMMA ? skipSpaces(json, after + 1) : MISSING;
}

function valueAfterName(json: string, endOfName: number): number {
  return skipSpaces(json, skipSpaces(json, endOfName) + 1);
}

/** The place just after the value that starts at `start`. */
function endOfValue(json: string, start: number): number {
  let depth = 0;
  for (let at = start; at < json.length; at++) {
    const code = json.charCodeAt(at);
    if (code === QUOTE) {
      at = endOfString(json, at);
      if (at === -1) break;
      if (depth === 0) return at + 1;
    } else if (code === OPEN_LIST || code === OPEN_OBJECT) depth++;
    else if (depth === 0) {
      if (code === COMMA || code <= 0x20 || isClosing(code)) return at;
    } else if (isClosing(code) && --depth === 0) return at + 1;
  }
  return json.length;
}

function isClosing(code: number): boolean {
  return code === 0x5d || code === 0x7d;
}

function skipSpaces(json: string, start: number): number {
  let at = start;
  while (json.charCodeAt(at) <= 0x20) at++;
  return at;
}
