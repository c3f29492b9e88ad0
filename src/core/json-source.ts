/** The exact text of the value at `path` in valid JSON. As in `JSON.parse`, the last of two equal keys counts. */
export function jsonSourceAt(text: string, path: readonly string[]): string | undefined {
  let start: number | undefined = skipSpace(text, 0);
  for (const part of path) {
    start = findMember(text, start, part);
    if (start === undefined) return undefined;
  }
  return text.slice(start, endOfValue(text, start));
}

const NOT_SPACE = /[^ \t\r\n]/g;
const AFTER_LITERAL = /[ \t\r\n,\]}]/g;
const QUOTE_OR_BRACKET = /["[\]{}]/g;

/** Where the member of the array or object at `start` begins, whose index or key is `name`. */
function findMember(text: string, start: number, name: string): number | undefined {
  const isObject = text[start] === '{';
  if (!isObject && text[start] !== '[') return undefined;
  let found: number | undefined;
  let at = skipSpace(text, start + 1);
  for (let index = 0; at < text.length && text[at] !== '}' && text[at] !== ']'; index++) {
    if (isObject) {
      const keyEnd = endOfString(text, at);
      const key: string = JSON.parse(text.slice(at, keyEnd));
      at = skipSpace(text, skipSpace(text, keyEnd) + 1);
      if (key === name) found = at;
    } else if (index === Number(name)) return at;
    at = skipSpace(text, endOfValue(text, at));
    if (text[at] === ',') at = skipSpace(text, at + 1);
  }
  return found;
}

function endOfValue(text: string, start: number): number {
  if (text[start] === '"') return endOfString(text, start);
  if (text[start] !== '{' && text[start] !== '[') return find(AFTER_LITERAL, text, start + 1);
  let at = start + 1;
  for (let depth = 1; depth > 0 && at < text.length; ) {
    at = find(QUOTE_OR_BRACKET, text, at);
    if (text[at] === '"') at = endOfString(text, at);
    else {
      depth += text[at] === '{' || text[at] === '[' ? 1 : -1;
      at++;
    }
  }
  return at;
}

function endOfString(text: string, start: number): number {
  let at = start + 1;
  while (at < text.length && text[at] !== '"') at += text[at] === '\\' ? 2 : 1;
  return at + 1;
}

function skipSpace(text: string, start: number): number {
  return find(NOT_SPACE, text, start);
}

/** The place of the first such character from `start`, or the end of the text. */
function find(character: RegExp, text: string, start: number): number {
  character.lastIndex = start;
  return character.test(text) ? character.lastIndex - 1 : text.length;
}
