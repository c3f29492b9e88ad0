// Splits JSON text one level at a time, without parsing the parts. Each part keeps its exact text, and a part that is
// invalid or too deeply nested can be refused without refusing the others.

const QUOTE = 0x22;
const COMMA = 0x2c;
const BACKSLASH = 0x5c;

/** One field of an object. `head + value + tail` is its text. */
export interface Member {
  readonly name: string;
  readonly head: string;
  readonly value: string;
  readonly tail: string;
}

/** The items of a list, or null if the text is no list. It stops after `most` + 1 of them. */
export function splitList(text: string, most: number): string[] | null {
  return splitItems(text, most)?.map((item) => item.trim()) ?? null;
}

/** Like `splitList`, but each item keeps the space around it. */
export function splitItems(text: string, most = Infinity): string[] | null {
  return split(text, '[', ']', most);
}

/** The fields of an object, or null if the text is no object or has more than `most`. */
export function splitObject(text: string, most = Infinity): Member[] | null {
  const parts = split(text, '{', '}', most);
  if (!parts || parts.length > most) return null;
  const members = parts.map(toMember);
  return members.includes(null) ? null : (members as Member[]);
}

export function joinObject(members: readonly Member[]): string {
  return `{${members.map(({ head, value, tail }) => head + value + tail).join(',')}}`;
}

/** As in `JSON.parse`, the last of two equal names counts. */
export function memberValue(members: readonly Member[], name: string): string | undefined {
  return members.findLast((member) => member.name === name)?.value;
}

/** The fields with `name` set to the JSON text `value`: in its place, or else last. */
export function withMember(members: readonly Member[], name: string, value: string): Member[] {
  const index = members.findLastIndex((member) => member.name === name);
  const member = members[index];
  return member
    ? members.with(index, { ...member, value })
    : [...members, { name, head: `"${name}":`, value, tail: '' }];
}

function split(text: string, open: string, close: string, most: number): string[] | null {
  if (text[0] !== open || text.at(-1) !== close) return null;
  const end = text.length - 1;
  const parts: string[] = [];
  let start = 1;
  let depth = 0;
  for (let index = 1; index < end; index++) {
    const code = text.charCodeAt(index);
    if (code === QUOTE) {
      index = endOfString(text, index);
      if (index === -1) return null;
    } else if (code === 0x5b || code === 0x7b) depth++;
    else if ((code === 0x5d || code === 0x7d) && --depth < 0) return null;
    else if (code === COMMA && depth === 0) {
      if (parts.push(text.slice(start, index)) > most) return parts;
      start = index + 1;
    }
  }
  if (depth !== 0) return null;
  const last = text.slice(start, end);
  if (last.trim() !== '') parts.push(last);
  return parts;
}

/** Where the string that opens at `start` closes, or -1. */
export function endOfString(text: string, start: number): number {
  for (let end = text.indexOf('"', start + 1); end !== -1; end = text.indexOf('"', end + 1)) {
    let before = end - 1;
    while (text.charCodeAt(before) === BACKSLASH) before--;
    if ((end - before) % 2 === 1) return end;
  }
  return -1;
}

function toMember(part: string): Member | null {
  const colon = part.indexOf(':', endOfString(part, part.indexOf('"')));
  const rest = part.slice(colon + 1).trimStart();
  const value = rest.trimEnd();
  const name = colon === -1 ? undefined : readString(part.slice(0, colon));
  if (name === undefined || value === '') return null;
  return { name, head: part.slice(0, part.length - rest.length), value, tail: rest.slice(value.length) };
}

/** The string that the JSON text holds, if it holds one. */
export function readString(text: string): string | undefined {
  if (!text.trimStart().startsWith('"')) return undefined;
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
