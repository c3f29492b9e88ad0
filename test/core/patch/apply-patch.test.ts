import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { RawJson } from '../../../src/core/jobs/payload.ts';
import { applyPatch } from '../../../src/core/patch/apply-patch.ts';
import { readPatch } from '../../../src/core/patch/read-patch.ts';
import { seeded } from '../../support/seeded.ts';
import { isObject, names, spaced, values } from './json-values.ts';

type Json = ReturnType<typeof JSON.parse>;

function patched(payload: string, patch: unknown, maxBytes = 1e6) {
  return applyPatch(payload, readPatch(typeof patch === 'string' ? new RawJson(patch) : patch), maxBytes);
}

function plainMerge(target: Json, patch: Json): Json {
  if (!isObject(patch)) return patch;
  const fields = new Map(isObject(target) ? Object.entries(target) : []);
  for (const [name, value] of Object.entries(patch)) {
    if (value === null) fields.delete(name);
    else fields.set(name, plainMerge(fields.get(name), value));
  }
  return Object.fromEntries(fields);
}

/** RFC 6902 on parsed values. Paths are lists of names. */
function plainPatch(start: Json, operations: Json[]) {
  const holder = { root: structuredClone(start) };
  const has = (parent: Json, name: string) =>
    typeof parent === 'object' && parent !== null && Object.keys(parent).includes(name);
  const get = (path: string[]) =>
    path.reduce((parent: Json, name) => {
      if (!has(parent, name)) throw new Error('missing');
      return parent[name];
    }, holder);
  const remove = (path: string[]) => {
    const [value, parent, name] = [get(path), get(path.slice(0, -1)), path.at(-1) as string];
    if (Array.isArray(parent)) parent.splice(Number(name), 1);
    else delete parent[name];
    return value;
  };
  const add = (path: string[], value: Json) => {
    const [parent, name] = [get(path.slice(0, -1)), path.at(-1) as string];
    if (isObject(parent)) parent[name] = value;
    else if (!Array.isArray(parent)) throw new Error('no container');
    else if (name === '-' || name === String(parent.length)) parent.push(value);
    else if (has(parent, name)) parent.splice(Number(name), 0, value);
    else throw new Error('no place');
  };
  for (const { op, value, ...given } of structuredClone(operations)) {
    const [path, from] = [given.path, given.from].map((names) => ['root', ...names]);
    if (op === 'remove' && path.length === 1) throw new Error('whole');
    if (op === 'move' && from.length < path.length && from.every((name, at) => name === path[at]))
      throw new Error('in');
    if (op === 'remove' || op === 'replace') remove(path);
    if (op === 'add' || op === 'replace') add(path, value);
    if (op === 'copy') add(path, structuredClone(get(from)));
    if (op === 'move') add(path, remove(from));
    if (op === 'test' && !isDeepStrictEqual(get(path), value)) throw new Error('differs');
  }
  return holder.root;
}

function outcomeOf(run: () => unknown) {
  try {
    return { value: run() };
  } catch {
    return 'rejected';
  }
}

test('a merge patch gives the value that a plain one gives, and changes nothing the second time', () => {
  fc.assert(
    fc.property(spaced, fc.dictionary(names, values, { noNullPrototype: true }), (text, patch) => {
      const after = patched(text, patch);
      expect(JSON.parse(after)).toEqual(plainMerge(JSON.parse(text), patch));
      expect(patched(after, patch)).toBe(after);
    }),
    seeded(1000),
  );
});

test('a JSON Patch gives the value that a plain one gives, or is rejected where that is', () => {
  const path = fc.array(fc.oneof(names, fc.constantFrom('0', '1', '-', '01')), { maxLength: 2 });
  const op = fc.constantFrom('add', 'add', 'remove', 'replace', 'move', 'copy', 'test');
  const operations = fc.array(fc.record({ op, path, from: path, value: values }), { minLength: 1, maxLength: 3 });
  const pointer = (path: string[]) =>
    path.map((name) => `/${name.replaceAll('~', '~0').replaceAll('/', '~1')}`).join('');
  let applied = 0;
  fc.assert(
    fc.property(spaced, operations, (text, list) => {
      const patch = list.map((one) => ({ ...one, path: pointer(one.path), from: pointer(one.from) }));
      const outcome = outcomeOf(() => JSON.parse(patched(text, patch)));
      expect(outcome).toEqual(outcomeOf(() => plainPatch(JSON.parse(text), list)));
      if (outcome !== 'rejected') applied++;
    }),
    seeded(5000),
  );
  expect(applied).toBeGreaterThan(200);
});

test('adding a field and removing it gives back the same bytes', () => {
  fc.assert(
    fc.property(spaced, values, (text, value) => {
      const outer = `\n{ "id" : 12345678901234567890,\t"x": ${text} }`;
      expect(patched(patched(outer, { new: [value] }), { new: null })).toBe(outer);
    }),
    seeded(),
  );
});

test.each([
  [
    '{"id": 9007199254740993, "n": 1.50, "s": "\\u00e9", "c": "JPY"}',
    '{"c": "USD"}',
    '{"id": 9007199254740993, "n": 1.50, "s": "\\u00e9", "c": "USD"}',
  ],
  ['{\n  "b": 1,\n  "2": 2\n}\n', '{ "a_b": { "x": 1e400 } }', '{\n  "b": 1,\n  "2": 2,\n  "a_b": {"x":1e400}\n}\n'],
  ['{"s": "\\u00e9", "l": [ 1 ]}', '{"s":"é","l":[1],"gone":null}', '{"s": "\\u00e9", "l": [ 1 ]}'],
  ['{"n":1.0}', '{"n":1}', '{"n":1}'],
  ['{"a":1, "b":2, "\\u0061":3}', '{"a":null}', '{"b":2}'],
  ['{}', '{"__proto__":{"x":"a b"}}', '{"__proto__":{"x":"a b"}}'],
  ['[1, 2]', '[{"op":"add","path":"/0","value":18446744073709551615}]', '[18446744073709551615, 1, 2]'],
  ['{"a":{ "n": 1.10 }}', '[{"op":"move","from":"/a","path":"/b"}]', '{"b":{ "n": 1.10 }}'],
  ['{"n":1.50}', '[{"op":"test","path":"/n","value":15e-1}]', '{"n":1.50}'],
])('%s with %s', (payload, patch, expected) => {
  expect(patched(payload, patch)).toBe(expected);
});

test('a test compares every digit', () => {
  const patch = '[{"op":"test","path":"/id","value":9007199254740992}]';
  expect(() => patched('{"id":9007199254740993}', patch)).toThrow('Operation 0 of the patch (test) failed');
});

test('copies cannot grow a payload without limit', () => {
  const doubling = Array(200).fill({ op: 'copy', from: '', path: '/-' });
  expect(() => patched('["0123456789"]', doubling)).toThrow('larger than the limit');
});

test.each([
  ['null', 'patch: must be an object'],
  ['"text"', 'patch: must be an object'],
  ['[1]', 'patch.0: must be an object'],
  ['[{"op":"set","path":"/a"}]', 'patch.0.op: must be add,'],
  ['[{"op":"remove","path":"/a"},{"op":"add","path":"/a"}]', 'patch.1.value: is required'],
  ['[{"op":"remove","path":"a.b"}]', 'patch.0.path: must be a JSON Pointer'],
  ['[{"op":"remove","path":"/a~b"}]', 'patch.0.path: has a "~"'],
  ['[{"op":"copy","path":"/a"}]', 'patch.0.from: is required'],
  ['[{"op":"move","from":"/a","path":"/a/b"}]', 'patch.0.path: is inside'],
])('%s is refused', (patch, message) => {
  expect(() => readPatch(new RawJson(patch))).toThrow(message);
});
