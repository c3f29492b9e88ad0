import fc from 'fast-check';
import { expect, it } from 'vitest';
import { cleanText } from '../../../src/core/text/clean-text.ts';
import { seeded } from '../../support/seeded.ts';

it('makes any text bounded, free of control codes, and able to pass through UTF-8', () => {
  const unit = fc.oneof(
    fc.nat(0xffff).map((code) => String.fromCharCode(code)),
    fc.constantFrom('\0', '\x1b', '\x9b', '😀', '\ud83d', '\ude00', 'a'),
  );
  fc.assert(
    fc.property(fc.string({ unit }), fc.integer({ min: 1, max: 15 }), (text, most) => {
      const clean = cleanText(text, most);
      expect(clean.length).toBeLessThanOrEqual(most);
      expect(clean.replace(/[\t\n\r]/g, '')).not.toMatch(/\p{Control}/u);
      expect(Buffer.from(clean).toString()).toBe(clean);
      expect(cleanText(clean, most)).toBe(clean);
    }),
    seeded(1000),
  );
});

it('leaves readable text alone, and cuts before an emoji rather than through it', () => {
  expect(cleanText('é\t<b>\r\n😀', 9)).toBe('é\t<b>\r\n😀');
  expect([3, 4].map((most) => cleanText('a😀😀', most))).toEqual(['a…', 'a😀…']);
});
