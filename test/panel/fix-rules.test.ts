import { expect, test } from 'vitest';
import { type FixRule, fieldProblem, patchOf, valueProblem } from '../../panel/src/pages/fix/fix-rules.ts';
import { jsonChanges } from '../../panel/src/payloads/json-changes.ts';

const rule = (field: string, action: FixRule['action'], value = ''): FixRule => ({ field, action, value });

test.each<[FixRule[], string]>([
  [
    [rule('a.b', 'text', '"1"'), rule('a.id', 'number', ' 9007199254740993'), rule('["x.y"]', 'remove')],
    '{"a":{"b":"\\"1\\"","id":9007199254740993},"x.y":null}',
  ],
  [[rule('a', 'json', 'null')], '[{"op":"add","path":"/a","value":null}]'],
  [[rule('a', 'json', '{"b":1}')], '[{"op":"add","path":"/a","value":{"b":1}}]'],
  [[rule('items.0', 'number', '1.10')], '[{"op":"replace","path":"/items/0","value":1.10}]'],
  [[rule('["a/~"]', 'move', 'b.c')], '[{"op":"move","from":"/a~1~0","path":"/b/c"}]'],
  [[rule('a', 'copy', 'b')], '[{"op":"copy","from":"/b","path":"/a"}]'],
  [
    [rule('a.b', 'text', 'x'), rule('a', 'remove')],
    '[{"op":"add","path":"/a/b","value":"x"},{"op":"remove","path":"/a"}]',
  ],
])("the form's changes become a patch that means the same: %j", (rules, patch) => {
  expect(patchOf(rules)).toBe(patch);
});

test('the form says what a patch cannot do', () => {
  expect(fieldProblem('items.*.sku')).toContain('write its position');
  expect(fieldProblem('.')).toContain('Name a field');
  expect(valueProblem(rule('a', 'number', '1,5'))).toContain('Write a number');
});

test('a difference has only the fields that changed, with their exact text', () => {
  const before = '{"id":9007199254740993,"same":"\\u00e9","list":[1,2,3],"gone":{"a":1}}';
  const after = '{ "same":"é", "id":9007199254740992, "list":[1,3], "new":null }';
  expect(jsonChanges(before, after)).toEqual([
    { path: ['id'], before: '9007199254740993', after: '9007199254740992' },
    { path: ['list', 1], before: '2' },
    { path: ['gone'], before: '{"a":1}' },
    { path: ['new'], after: 'null' },
  ]);
});
