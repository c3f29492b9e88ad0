import { expect, it } from 'vitest';
import { mapValues } from '../../src/core/map-values.ts';

it('keeps a field named __proto__ as a field, and leaves out what becomes undefined', () => {
  const mapped = mapValues(JSON.parse('{"a":1,"__proto__":2,"b":0,"c":3}'), (value) => (value ? { value } : undefined));
  expect(JSON.stringify(mapped)).toBe('{"a":{"value":1},"__proto__":{"value":2},"c":{"value":3}}');
  expect(Object.getPrototypeOf(mapped)).toBe(Object.prototype);
});
