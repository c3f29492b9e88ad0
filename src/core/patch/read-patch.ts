import { encodePayload } from '../jobs/payload.ts';
import { LIMITS } from '../limits.ts';
import { RepriseError } from '../reprise-error.ts';
import { compactJson } from '../text/compact-json.ts';
import { type Member, memberValue, readString, splitList, splitObject } from '../text/split-json.ts';
import { describeIssue } from '../validate.ts';

/** A JSON Pointer (RFC 6901): as it was written, and as the names that it follows. */
export interface Pointer {
  readonly text: string;
  readonly names: readonly string[];
}

/** One operation of a JSON Patch. A `value` is JSON text. */
export type Operation =
  | { readonly op: 'add' | 'replace' | 'test'; readonly path: Pointer; readonly value: string }
  | { readonly op: 'move' | 'copy'; readonly path: Pointer; readonly from: Pointer }
  | { readonly op: 'remove'; readonly path: Pointer };

/** A patch that has been checked. */
export interface Patch {
  /** Its JSON in a standard form, so that two patches are the same if this is. Numbers are as they were written. */
  readonly text: string;
  /** Null for a JSON Merge Patch. */
  readonly operations: readonly Operation[] | null;
}

/** Checks a JSON Merge Patch or a JSON Patch. An error never quotes a value, because viewers can read the audit log. */
export function readPatch(given: unknown): Patch {
  const text = compactJson(encodePayload(given, LIMITS.requestBytes, 'patch'));
  if (text[0] === '{') return { text, operations: null };
  const items = splitList(text, Infinity);
  if (!items) throw badPatch([], 'must be an object (a JSON Merge Patch) or a list of operations (a JSON Patch)');
  const operations = items.map(readOperation);
  return { text: `[${operations.map(operationText).join(',')}]`, operations };
}

function readOperation(text: string, index: number): Operation {
  const members = splitObject(text);
  if (!members) throw badPatch([index], 'must be an object such as {"op": "remove", "path": "/note"}');
  for (const name of ['op', 'path', 'from', 'value'])
    if (members.filter((member) => member.name === name).length > 1) throw badPatch([index, name], 'is given twice');
  const op = readString(memberValue(members, 'op') ?? '');
  switch (op) {
    case 'add':
    case 'replace':
    case 'test': {
      const path = readPointer(members, index, 'path');
      const value = memberValue(members, 'value');
      if (value === undefined) throw badPatch([index, 'value'], `is required for "${op}"`);
      return { op, path, value };
    }
    case 'move':
    case 'copy': {
      const [path, from] = [readPointer(members, index, 'path'), readPointer(members, index, 'from')];
      if (op === 'move' && path.text.startsWith(`${from.text}/`))
        throw badPatch([index, 'path'], 'is inside "from", and a value cannot be moved into itself');
      return { op, path, from };
    }
    case 'remove': {
      const path = readPointer(members, index, 'path');
      if (path.text === '') throw badPatch([index, 'path'], 'names the whole payload, which cannot be removed');
      return { op, path };
    }
    default:
      throw badPatch([index, 'op'], 'must be add, remove, replace, move, copy or test');
  }
}

function readPointer(members: readonly Member[], index: number, field: string): Pointer {
  const given = memberValue(members, field);
  if (given === undefined) throw badPatch([index, field], 'is required');
  const text = readString(given);
  if (text === undefined || (text !== '' && text[0] !== '/'))
    throw badPatch([index, field], 'must be a JSON Pointer, which starts with a slash, such as "/order/currency"');
  if (/~(?![01])/.test(text)) throw badPatch([index, field], 'has a "~" that is not part of ~0 (for ~) or ~1 (for /)');
  const names = text.split('/').slice(1);
  if (names.length > LIMITS.jsonDepth) throw badPatch([index, field], `is more than ${LIMITS.jsonDepth} levels deep`);
  return { text, names: names.map((name) => name.replaceAll('~1', '/').replaceAll('~0', '~')) };
}

function operationText(operation: Operation): string {
  const from = 'from' in operation ? `,"from":${JSON.stringify(operation.from.text)}` : '';
  const value = 'value' in operation ? `,"value":${operation.value}` : '';
  return `{"op":"${operation.op}"${from},"path":${JSON.stringify(operation.path.text)}${value}}`;
}

function badPatch(place: readonly (string | number)[], message: string): RepriseError {
  const path = ['patch', ...place.map(String)];
  return new RepriseError('invalid_input', `Invalid request: ${describeIssue(path, message)}`, {
    details: { issues: [{ path, message }] },
  });
}
