import fc from 'fast-check';
import { expect, test } from 'vitest';
import { JsonDepthGauge } from '../../src/core/text/json-depth.ts';
import { snakeValue } from '../../src/http/snake-case.ts';
import { snakeJson } from '../../src/http/snake-json.ts';
import { seeded } from '../support/seeded.ts';

const textOf = (characters: string) => fc.string({ unit: fc.constantFrom(...characters), maxLength: 16, size: 'max' });

test("the export's writer gives the text that JSON.stringify would", () => {
  const value = fc.object({
    key: fc.constantFrom('id', 'userId', 'result', 'headers', 'bodyBase64'),
    values: [fc.constantFrom(null, undefined, true, false), fc.double(), fc.date(), textOf('a"\\\n\u007fé😀\ud800')],
  });
  fc.assert(
    fc.property(value, (given) => void expect(snakeJson(given)).toBe(JSON.stringify(snakeValue(given)))),
    seeded(1000),
  );
});

test('the depth of a text is judged alike, in two pieces or one character at a time', () => {
  function refuses(pieces: string[], last: string) {
    const gauge = new JsonDepthGauge(2, 'text');
    try {
      for (const piece of pieces) gauge.read(piece);
      gauge.readLast(last);
      return false;
    } catch {
      return true;
    }
  }
  const text = fc.oneof(textOf('[{]""a'), textOf('[{]""a\\\n'));
  fc.assert(
    fc.property(text, text, (start, end) => refuses([start], end) === refuses([...(start + end)], '')),
    seeded(3000),
  );
});
