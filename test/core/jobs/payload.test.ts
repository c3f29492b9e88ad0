import fc from 'fast-check';
import { expect, it } from 'vitest';
import { encodePayload, RawJson } from '../../../src/core/jobs/payload.ts';
import { readPayloadFacts } from '../../../src/core/jobs/payload-facts.ts';
import { seeded } from '../../support/seeded.ts';

const encode = (value: unknown, maxBytes = 1e6) => encodePayload(value, maxBytes, 'payload');
const nested = (depth: number) => `${'['.repeat(depth)}${']'.repeat(depth)}`;

it('encodes any JSON value, keeps any JSON text, and measures both in bytes', () => {
  fc.assert(
    fc.property(fc.jsonValue({ stringUnit: 'binary' }), (value) => {
      const spaced = JSON.stringify(value, null, 3);
      for (const [payload, text] of [
        [value, JSON.stringify(value)],
        [new RawJson(spaced), spaced],
      ] as const) {
        expect(encode(payload, Buffer.byteLength(text))).toBe(text);
        expect(() => encode(payload, Buffer.byteLength(text) - 1)).toThrow('larger than the limit');
      }
    }),
    seeded(),
  );
});

it('takes dates, instances of plain classes and fields that are undefined', () => {
  const order = new (class Order {
    at = new Date(0);
    note = undefined;
  })();
  expect(encode(order)).toBe('{"at":"1970-01-01T00:00:00.000Z"}');
});

it.each([
  [undefined, 'payload is undefined'],
  [{ lines: [{ price: Number.NaN }] }, 'payload.lines.0.price is NaN'],
  [{ id: 1n }, 'payload.id is a bigint'],
  [{ run() {} }, 'payload.run is a function'],
  [{ tags: new Set([1]) }, 'payload.tags is of type Set'],
  [{ error: new Error('Down') }, 'payload.error is of type Error'],
  [{ at: new Date('soon') }, 'payload.at is an invalid Date'],
  [{ list: [1, undefined] }, 'payload.list.1 is undefined'],
  [{ part: new RawJson('1') }, 'must be the whole payload'],
])('refuses what JSON would change, and says where it is: %o', (value, message) => {
  expect(() => encode(value)).toThrow(message);
});

it('refuses a value that refers to itself', () => {
  const loop: Record<string, unknown> = {};
  Object.assign(loop, { left: loop, right: loop });
  expect(() => encode(loop)).toThrow('refers to itself');
});

it.each([(text: string) => new RawJson(text), JSON.parse])('takes 256 levels and no more', (payloadOf) => {
  expect(encode(payloadOf(nested(256)))).toBe(nested(256));
  expect(() => encode(payloadOf(nested(257)))).toThrow('more than 256 levels');
});

it.each(['', '{"a":1,}', '1 2', '\ufeff1', '"\ud800"', '"\0"'])('refuses the text %j', (text) => {
  expect(() => encode(new RawJson(text))).toThrow(expect.objectContaining({ code: 'invalid_json' }));
});

it.each([Buffer.from('{}'), 5, {}, undefined])('refuses to make a RawJson of %o', (value) => {
  expect(() => new RawJson(value as never)).toThrow('RawJson takes a string');
});

it('reads as search keys only short text and numbers', () => {
  const text = `{"a":"x","b":12345678901234567890,"c":{"d":[1.50]},"e":"","f":true,"g":"${'x'.repeat(1001)}","type":7}`;
  expect(readPayloadFacts(text, ['a', 'b', 'c', 'c.d.0', 'e', 'f', 'g', 'a.length', 'constructor.name'])).toEqual({
    keys: { a: 'x', b: '12345678901234567890', 'c.d.0': '1.50' },
    paths: expect.arrayContaining(['a', 'e', 'constructor.name']),
    eventName: null,
    eventType: null,
  });
});
