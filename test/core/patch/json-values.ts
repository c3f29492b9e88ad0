import fc from 'fast-check';

/** Few names, so that a patch often meets a payload's fields. */
export const names = fc.constantFrom('a', 'b', 'x/~', 'q":,');

export const values = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(null, true, 1, -2.5, '', 'é\\"]}, '),
    fc.array(tie('value'), { maxLength: 3 }),
    fc.dictionary(names, tie('value'), { noNullPrototype: true }),
  ),
})).value;

/** A value as JSON text, compact or indented. */
export const spaced = fc
  .tuple(values, fc.constantFrom('', '  ', '\t'), fc.constantFrom('', '\r\n'))
  .map(([value, indent, end]) => JSON.stringify(value, null, indent) + end);

export function isObject(value: unknown) {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
