import fc from 'fast-check';
import { expect, test } from 'vitest';
import { applyPatch } from '../../../src/core/patch/apply-patch.ts';
import { readPatch } from '../../../src/core/patch/read-patch.ts';
import { echoMask } from '../../../src/core/redaction/echo-mask.ts';
import { HiddenFields } from '../../../src/core/redaction/hidden-fields.ts';
import { redactSchema } from '../../../src/core/redaction/redact-option.ts';
import { seeded } from '../../support/seeded.ts';

test('a field is hidden however its name is written, and a body that is not JSON is hidden whole', () => {
  const hidden = new HiddenFields(['a.b']);
  expect(hidden.split('{"a": {"b": 1, "\\u0062": [2], "c": 1.0}, "a": {"b": 3}}')).toEqual({
    visible: '{"a": {"b": "[redacted]", "\\u0062": "[redacted]", "c": 1.0}, "a": {"b": "[redacted]"}}',
    hidden: ['1', '[2]', '3'],
  });
  expect(hidden.split('"a.b=1"').visible).toBe('"[redacted]"');
  for (const path of ['/a/b', '$.a', 'a b']) expect(redactSchema.safeParse([path]).success).toBe(false);
});

test.each([
  ['"Zoë O\'Neil"', "No ZOË O'NEIL, no Zo\\u00eb O'Neil", 'No [redacted], no [redacted]'],
  ['"a@shop.example"', 'GET /?to=a%40shop.example', 'GET /?to=[redacted]'],
  ['"a long private note"', 'Bad: a long priv…', 'Bad: [redacted]…'],
  ['{"pin": 4711, "id": 9007199254740993}', '4711 of 47110 for 9007199254740993', '[redacted] of 47110 for [redacted]'],
  ['["Ann", "Ann Lee", true]', 'Ann Lee cannot be true', '[redacted] cannot be true'],
])('the values of %s are masked in %s', (json, text, masked) => {
  expect(echoMask([json])(text)).toBe(masked);
});

test('a patch that is allowed neither shows nor changes a hidden value', () => {
  const payload = JSON.stringify({
    a: { s: 'secret 1', o: 1 },
    l: [{ s: 'open', o: 1 }, { s: 'secret 2' }],
    m: [{ s: 'secret 3' }],
  });
  const hidden = new HiddenFields(['a.s', 'l.1.s', 'm.*.s']);
  const name = fc.constantFrom('a', 'l', 'm', 's', 'o', '0', '1', '-');
  const pointer = fc.array(name, { maxLength: 3 }).map((names) => names.map((step) => `/${step}`).join(''));
  const operation = fc.record({
    op: fc.constantFrom('add', 'remove', 'replace', 'move', 'copy'),
    path: pointer,
    from: pointer,
    value: fc.constant({}),
  });
  const objectOf = (inner: fc.Arbitrary<unknown>) =>
    fc.dictionary(name, fc.oneof(fc.constantFrom(null, 1), inner), { maxKeys: 2, noNullPrototype: true });
  let allowed = 0;
  const patched = (given: unknown) => {
    try {
      const patch = readPatch(given);
      return hidden.isTouchedBy(patch) ? undefined : applyPatch(payload, patch, 10_000);
    } catch {
      return undefined;
    }
  };
  const property = fc.property(fc.oneof(fc.tuple(operation), objectOf(objectOf(objectOf(fc.constant(2))))), (given) => {
    const after = patched(given);
    if (after === undefined) return;
    allowed++;
    expect(hidden.split(after).hidden).toEqual(hidden.split(payload).hidden);
    expect(hidden.split(after).visible).not.toContain('secret');
  });
  fc.assert(property, seeded(3000));
  expect(allowed).toBeGreaterThan(100);
});
