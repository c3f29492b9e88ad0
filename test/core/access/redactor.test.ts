import fc from 'fast-check';
import { expect, it } from 'vitest';
import { Redactor } from '../../../src/core/access/redactor.ts';
import { FailureReader } from '../../../src/core/jobs/failure-reader.ts';
import { seeded } from '../../support/seeded.ts';

function redactorOf(...secrets: string[]) {
  const redactor = new Redactor();
  redactor.add(secrets);
  return redactor;
}

it('masks a secret as it is, in JSON and in a URL', () => {
  const secret = 'pa"ss/wörd$&';
  const inJson = JSON.stringify(secret);
  const text = [secret, inJson, inJson.replace('/', '\\/'), encodeURIComponent(secret)].join(' ');
  expect(redactorOf(secret).redact(text)).toBe('[redacted] "[redacted]" "[redacted]" [redacted]');
});

it('masks a secret that was read with its line break, and each line of a longer one', () => {
  const redactor = new Redactor();
  redactor.add(['made-up-key\r\n', 'first-line\nsecond-line']);
  expect(redactor.redact('bad made-up-key, bad second-line')).toBe('bad [redacted], bad [redacted]');
});

it('masks the whole of a secret that holds another', () => {
  expect(redactorOf('hunter2', 'hunter2-admin').redact('hunter2-admin')).toBe('[redacted]');
});

it.each([
  ['postgres://app:hunter2@db/app', 'postgres://app:[redacted]@db/app'],
  ['postgres://app:hun@ter2@db/app', 'postgres://app:[redacted]@db/app'],
  ['Authorization: Bearer abc123def456', 'Authorization: Bearer [redacted]'],
  ['GET /e?id=7&access_token=abc&x=1', 'GET /e?id=7&access_token=[redacted]&x=1'],
  [`whsec_${'A'.repeat(32)}`, 'whsec_[redacted]'],
])('knows the credential in %s by its form', (text, expected) => {
  expect(redactorOf().redact(text)).toBe(expected);
});

it.each(['Basic authentication failed', 'http://shop.example:8080/a@b', 'on or off'])('leaves "%s" alone', (text) => {
  expect(redactorOf('on', '').redact(text)).toBe(text);
});

it('shows no part of a secret, wherever the text is cut', () => {
  const secret = fc.string({ unit: fc.constantFrom('X', 'Y', 'Z'), minLength: 6, maxLength: 300, size: 'max' });
  fc.assert(
    fc.property(secret, fc.nat(50), fc.nat(50), fc.integer({ min: 1, max: 200 }), (value, before, copies, most) => {
      const text = '.'.repeat(before) + `${value} `.repeat(copies);
      expect(redactorOf(value).clean(text, most)).not.toMatch(/[XYZ]/);
    }),
    seeded(),
  );
});

it('masks a secret in a failure that was first seen before the secret was known', () => {
  const redactor = redactorOf();
  const reader = new FailureReader(redactor);
  const read = () => reader.read('mail', 'permanent', { message: 'Bad hunter2', detail: null, stack: null }, null);
  expect(read()).toBe(read());
  redactor.add(['hunter2']);
  expect(read().message).toBe('Bad [redacted]');
});
