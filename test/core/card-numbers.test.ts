import { expect, it } from 'vitest';
import { CARD_MASK, maskCardNumbers } from '../../src/core/access/card-numbers.ts';

const CARDS = [
  '4242424242424242',
  '4242 4242 4242 4242',
  '4111-1111-1111-1111',
  '5555+5555+5555+4444',
  '5555%205555%205555%204444',
  '2223003122003222',
  '378282246310005',
  '3782 822463 10005',
  '6011111111111117',
  '3056 930902 5904',
  '3566002020360505',
  '6205500000000000004',
  '6205 5000 0000 0000 004',
];

const SURROUNDINGS = [
  ['', ''],
  ['Card ', ' was declined.'],
  ['{"number":', '}'],
  ['pan_', '_1'],
  ['card%3D', '&cvc=123'],
  ['line\\n', '\\n'],
  ['\\u0022', '\\u0022'],
  ['in 2027 ', ' 12/29'],
  ['%B', '^DOE'],
];

it.each(CARDS)('masks %s wherever it stands', (card) => {
  for (const [before, after] of SURROUNDINGS)
    expect(maskCardNumbers(before + card + after)).toBe(before + CARD_MASK + after);
  expect(maskCardNumbers(`${card}, ${card}`)).toBe(`${CARD_MASK}, ${CARD_MASK}`);
});

it('masks a card number that its security code follows', () => {
  expect(maskCardNumbers('4242 4242 4242 4242 123')).toBe(`${CARD_MASK} 123`);
});

it.each([
  '4242424242424241',
  '42424242424242424242',
  '0.4242424242424242',
  '9f4242424242424242e1',
  '42424242-4242-4242-4242-424242424242',
  '4006381333931',
  '+49 3012 345678 9012',
])('leaves %s as it is', (text) => {
  expect(maskCardNumbers(text)).toBe(text);
});

it('leaves the timestamps of 2020 to 2038 as they are, in every usual form', () => {
  for (let step = 0; step < 2000; step++) {
    const ms = Date.UTC(2020, 0, 1) + step * 297_654_321;
    const iso = new Date(ms).toISOString();
    const compact = iso.replace(/\D/g, '');
    const text = `${ms} ${ms}123 ${ms}123456 ${iso} ${compact} ${compact.slice(0, 14)} ${compact.slice(0, 16)}`;
    expect(maskCardNumbers(text)).toBe(text);
  }
});
