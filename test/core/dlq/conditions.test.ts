import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ANY, formatCondition } from '../../../src/core/dlq/condition.ts';
import { conditionMatcher } from '../../../src/core/dlq/match-condition.ts';
import { parseCondition, parsePath } from '../../../src/core/dlq/parse-condition.ts';
import { seeded } from '../../support/seeded.ts';

const matches = (where: string, json: string) => conditionMatcher(parseCondition(where))(json);

test.each([
  [
    'order.currency=JPY',
    ['{"order":{"currency":"JPY"}}', ' { "order" : { "c\\u0075rrency" : "\\u004aPY" } } '],
    ['{"currency":"JPY"}', '{"order":{"currency":"jpy"}}', '{"order":"JPY"}'],
  ],
  [
    'id=42',
    ['{"id":42}', '{"id":"42"}', '{"id":42.0}', '{"id":1,"id":42}'],
    ['{"id":"42.0"}', '{"id":[42]}', '{"id":42,"id":1}'],
  ],
  ['id=9007199254740993', ['{"id":9007199254740993}'], ['{"id":9007199254740992}']],
  [
    'id>9007199254740992',
    ['{"id":9007199254740993}', '{"id":1e999}'],
    ['{"id":9007199254740992}', '{"id":"9007199254740993"}'],
  ],
  ['a <= -1e400', ['{"a":-2e400}', '{"a":-10e399}'], ['{"a":-9e399}', '{"a":null}']],
  ['a!=1', ['{"a":2}', '{"a":null}', '{"a":{}}'], ['{}', '{"a":"1"}']],
  ['note~urgent', ['{"note":"very urgent!"}'], ['{"note":"Urgent"}', '{"note":["urgent"]}', '{"x":"urgent"}']],
  ['a.b', ['{"a":{"b":false}}'], ['{"a":{"b":null}}', '{"a":1}', '{}']],
  ['!a.b', ['{"a":{"b":null}}', '{"a":1}', '7'], ['{"a":{"b":""}}']],
  ['a:null', ['{"a":null}'], ['{}', '{"a":"null"}']],
  [
    'items.*.sku=A1',
    ['{"items":[{"sku":"B"},{"sku":"A1"}]}', '{"items":{"x":{"sku":"A1"}}}'],
    ['{"items":[]}', '{"items":{"x":{"sku":"A1"},"x":1}}'],
  ],
  ['!items[*].sku', ['{"items":[{"sku":1},{}]}', '{"items":[]}', '{}'], ['{"items":[{"sku":1}]}']],
  ['items.1=b', ['{"items":["a","b"]}', '{"items":{"1":"b"}}'], ['{"items":["b"]}']],
  ['["a.b"]=1', ['{"a.b":1}'], ['{"a":{"b":1}}']],
  ['a="\\u0000 "', ['{"a":"\\u0000 "}'], ['{"a":""}']],
  ['.=5', ['5', '"5"'], ['[5]']],
])('%s', (where, matching, others) => {
  expect([...matching, ...others].filter((json) => matches(where, json))).toEqual(matching);
});

test.each([
  ['', 'at the end, expected the name of a field'],
  ['a..b=1', 'at character 3, expected the name of a field'],
  ['total>abc', 'at character 7, expected a number after >'],
  ['total:text', 'at character 7, expected a type: string, number'],
  ['first name=x', 'at character 7, expected =, !='],
  ['["a=1', 'at character 2, expected a name in quotes'],
  ['["a"=1', 'at character 5, expected ]'],
  ['!a=1', 'at character 3, nothing may follow !field'],
  ['a="b', 'at character 3, a value that starts with a quote'],
  ['a~', 'at the end, expected the text'],
  ['a=b\nc', 'at character 4'],
])('%j is refused with the place and the reason', (where, message) => {
  expect(() => parseCondition(where)).toThrow(message);
});

test('a path is read on its own', () => {
  expect(parsePath('items[0].*["a b"]')).toEqual(['items', '0', ANY, 'a b']);
  expect(() => parsePath('a=1')).toThrow('at character 2');
});

test('a formatted condition reads back the same, and finds the field that it was made from', () => {
  const text = fc.oneof(
    fc.string({ unit: 'binary' }),
    fc.string(),
    fc.constantFrom('*', '\ud800', '\u007f', '__proto__'),
  );
  fc.assert(
    fc.property(fc.array(text, { maxLength: 4 }), text, (path, value) => {
      const where = formatCondition({ path, operator: '=', value });
      expect(parseCondition(where)).toEqual({ path, operator: '=', value });
      const wrap = (leaf: string) =>
        JSON.stringify(path.reduceRight<unknown>((inner, name) => ({ [name]: inner }), leaf));
      expect([matches(where, wrap(value)), matches(where, wrap(`${value}x`))]).toEqual([true, false]);
    }),
    seeded(1000),
  );
});
