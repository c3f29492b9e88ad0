import fc from 'fast-check';
import { expect, it } from 'vitest';
import { JsonDepthGauge } from '../../../src/core/text/json-depth.ts';
import { jsonSourceAt } from '../../../src/core/text/json-source.ts';
import { seeded } from '../../support/seeded.ts';

const awkwardJson = fc.jsonValue({ stringUnit: fc.constantFrom(...'[]{}"\\/*,:\n\u2028é😀a') });

function entriesOf(value: unknown) {
  return typeof value === 'object' && value !== null ? Object.entries(value) : null;
}

function depthOf(value: unknown): number {
  const entries = entriesOf(value);
  return entries ? 1 + Math.max(0, ...entries.map(([, part]) => depthOf(part))) : 0;
}

it('measures the depth of JSON exactly, however its text is split', () => {
  fc.assert(
    fc.property(awkwardJson, fc.integer({ min: 1, max: 9 }), (value, size) => {
      const text = JSON.stringify([value]);
      const readWithin = (limit: number) => {
        const gauge = new JsonDepthGauge(limit, 'body');
        for (let start = 0; start < text.length; start += size) gauge.read(text.slice(start, start + size));
      };
      readWithin(depthOf(value) + 1);
      expect(() => readWithin(depthOf(value))).toThrow('The body is nested more than');
    }),
    seeded(),
  );
});

it('still measures the lines that follow one with an open string', () => {
  expect(() => new JsonDepthGauge(2, 'body').read('"open\n[[[]]]')).toThrow('nested');
});

it('finds the text of every value by its path', () => {
  fc.assert(
    fc.property(awkwardJson, (root) => {
      const text = JSON.stringify(root);
      const visit = (value: unknown, path: string[]) => {
        expect(jsonSourceAt(text, path)).toBe(JSON.stringify(value));
        expect(jsonSourceAt(text, [...path, 'missing'])).toBeUndefined();
        for (const [key, part] of entriesOf(value) ?? []) visit(part, [...path, key]);
      };
      visit(root, []);
    }),
    seeded(),
  );
});

it('finds values among line breaks and indents', () => {
  fc.assert(
    fc.property(awkwardJson, (root) => {
      const text = ` ${JSON.stringify({ root, last: null }, null, '\t').replaceAll('\n', '\r\n')}\n`;
      expect(jsonSourceAt(text, ['last'])).toBe('null');
      for (const [key, part] of entriesOf(root) ?? [])
        expect(JSON.stringify(JSON.parse(jsonSourceAt(text, ['root', key]) as string))).toBe(JSON.stringify(part));
    }),
    seeded(),
  );
});

it('keeps digits and spacing, and takes the last of two equal keys', () => {
  const text = '{ "a": 1, "\\u0061" : [ 9007199254740993 , 1.10 ] }';
  expect(jsonSourceAt(text, ['a'])).toBe('[ 9007199254740993 , 1.10 ]');
  expect(jsonSourceAt(text, ['a', '1'])).toBe('1.10');
});
