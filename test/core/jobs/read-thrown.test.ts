import fc from 'fast-check';
import { expect, it } from 'vitest';
import { causeOf } from '../../../src/core/dlq/cause.ts';
import { describeValue, readThrown } from '../../../src/core/jobs/read-thrown.ts';
import { seeded } from '../../support/seeded.ts';

const refused = Object.assign(new Error('connect ECONNREFUSED'), { code: 'ECONNREFUSED' });

function refuse(): never {
  throw new Error('Not readable');
}

function bareError() {
  return Object.assign(new TypeError(), { message: undefined, stack: undefined });
}

it.each<[string, unknown, string, string | null]>([
  ['a string', ' Down\n', 'Down', null],
  ['an empty string', '', 'An error with no message', null],
  ['null', null, 'The handler threw null', null],
  ['a bigint', 5n, 'The handler threw 5', null],
  ['an error with no message', new RangeError(), 'RangeError with no message', null],
  ['an error with no message and no stack', bareError(), 'TypeError with no message', null],
  ['an error whose message is data', Object.assign(new Error(), { message: { id: 7 } }), '{"id":7}', null],
  ['a plain object', { reason: 'quota', status: 429 }, '{"reason":"quota","status":429}', '429'],
  ['a response', new Response(null, { status: 503 }), 'HTTP 503', '503'],
  ['a blank AggregateError', new AggregateError([refused, refused]), 'connect ECONNREFUSED', 'ECONNREFUSED'],
  ['a wrapper', new Error('No mail', { cause: refused }), 'No mail: connect ECONNREFUSED', 'ECONNREFUSED'],
  ['a wrapper that quotes its cause', new Error('No mail: Down', { cause: 'Down' }), 'No mail: Down', null],
])('reads %s', (_, thrown, message, detail) => {
  expect(readThrown(thrown)).toMatchObject({ message, detail });
});

it('reads a chain of causes that is circular or has no end', () => {
  const [first, second] = [bareError(), bareError()];
  first.cause = second;
  second.cause = first;
  const endless = (depth: number): object => ({
    message: `e${depth}`,
    get cause() {
      return endless(depth + 1);
    },
  });
  expect(readThrown(first).message).toBe('TypeError with no message');
  expect(readThrown(endless(0)).message).toBe('e0: e1: e2: e3: e4: e5');
});

it('finds words for anything at all', () => {
  const value = fc.oneof(
    fc.anything({ withBigInt: true, withMap: true, withNullPrototype: true, withBoxedValues: true, withDate: true }),
    fc.constantFrom(Symbol(), refuse, new Proxy({}, { get: refuse, getPrototypeOf: refuse }), { toJSON: refuse }),
  );
  const fields = fc.dictionary(fc.constantFrom('message', 'stack', 'cause', 'errors', 'code', 'name', 'ok'), value);
  const error = fields.map((own) => Object.assign(new Error(), own));
  fc.assert(
    fc.property(fc.oneof(value, fields, error), (thrown) => {
      expect(readThrown(thrown).message).toMatch(/\S/);
      expect(describeValue(thrown)).toBeTypeOf('string');
    }),
    seeded(2000),
  );
});

it('gives one cause to failures that differ only in their numbers and ids', () => {
  const cause = (message: string, detail = '503', queue = 'mail') =>
    causeOf(queue, null, 'delivery_failed', detail, message).id;
  const first = cause('Order ord_7f3 took 31s');
  expect(cause('Order 0b9e-41aa took 5s')).toBe(first);
  const others = [cause('Order 1 failed'), cause('Order 1 took 5s', '500'), cause('Order 1 took 5s', '503', 'sms')];
  expect(new Set([first, ...others]).size).toBe(4);
});
