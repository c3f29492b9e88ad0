import fc from 'fast-check';
import { expect, test } from 'vitest';
import { replyReason } from '../../../src/core/dlq/reply-reason.ts';
import { LIMITS } from '../../../src/core/limits.ts';
import { cleanText } from '../../../src/core/text/clean-text.ts';
import { seeded } from '../../support/seeded.ts';
import { REPLY_SHAPES } from './reply-shapes.ts';

const reasonOf = (body: string, payload: unknown = {}, status = 422) =>
  replyReason({ status, body: cleanText(body, LIMITS.responseLength) }, JSON.stringify(payload));

const varying = fc.record({
  id: fc.stringMatching(/^[A-Za-z0-9]{14,24}$/),
  time: fc.integer({ min: 0, max: 2e9 }).map((seconds) => new Date(seconds * 1000).toISOString()),
  n: fc.integer({ min: 1, max: 9999 }),
  echo: fc.constantFrom('JPY', 'Ann Lee', "Zoë O'Neil", '12 High Street', 'Osaka'),
});

test.each(REPLY_SHAPES)('%s gives one reason, whatever varies', (_, reason, reply, status) => {
  fc.assert(
    fc.property(varying, fc.constantFrom(0, 2), (parts, indent) => {
      const body = reply(parts);
      const text = typeof body === 'string' ? body : JSON.stringify(body, null, indent);
      expect(reasonOf(text, { channel: 'email', kind: 'Invalid', value: parts.echo }, status)).toBe(reason);
    }),
    seeded(40),
  );
});

test('a cut gives the same reason wherever it falls', () => {
  const errors = Array(60).fill({ field: 'sku', message: 'is not known', code: 'unknown' });
  const reasons = new Set<string | null>();
  for (let length = 0; length < 70; length++) {
    const id = 'x'.repeat(length);
    reasons.add(reasonOf(JSON.stringify({ id, errors })));
    reasons.add(
      reasonOf(JSON.stringify({ id, message: 'Out of stock', pad: 'x'.repeat(1850), detail: 'word '.repeat(99) })),
    );
    reasons.add(reasonOf(JSON.stringify({ id, message: `No room\n${'at frame\n'.repeat(400)}` })));
  }
  expect([...reasons]).toEqual(['sku: is not known (unknown)', 'Out of stock', 'No room']);
});

test('a word that the payload has by chance is kept, and an echoed one is masked', () => {
  const payload = { channel: 'email', currency: 'jpy', type: 'Order' };
  for (const text of ['email is required', 'Missing parameter: email', 'Order not found', 'Orders are closed'])
    expect(reasonOf(text, payload)).toBe(text);
  expect(reasonOf('Invalid currency: jpy', payload)).toBe('Invalid currency: <value>');
});

test('any reply gives a short reason or none', () => {
  const keys = fc.constantFrom('error', 'errors', 'message', 'detail', 'code', 'field', 'source', '__proto__', 'a');
  const json = fc.anything({ key: keys }).map((value) => JSON.stringify(value) ?? '');
  const repeated = fc
    .constantFrom('[', '{"errors":', '{"a":', '<a', '<title>', '*', '&#0;', '"')
    .map((part) => part.repeat(3000));
  fc.assert(
    fc.property(fc.oneof(json, repeated, fc.string({ unit: 'binary' })), fc.jsonValue(), (body, payload) => {
      const reason = reasonOf(body, payload) ?? 'none';
      expect(reason).toBe(cleanText(reason, 300));
    }),
    seeded(1000),
  );
});
