import { randomUUID } from 'node:crypto';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { causeOf } from '../../../src/core/dlq/cause.ts';
import { maskMessage } from '../../../src/core/dlq/mask-message.ts';
import { seeded } from '../../support/seeded.ts';

const idOf = (message: string) => causeOf('mail', null, 'delivery_failed', null, message).id;
const uuids = (length: number) => Array.from({ length }, () => randomUUID()).join(', ');

it.each([
  ['Commit 3f9a12bc is unknown', 'Commit 12345678 is unknown', 'Commit deadbeef is unknown'],
  ['No such customer: cus_NffrFeUfNVHib', 'No such customer: cus_9s6XKzkNRiz8i3'],
  ['Balance -5.20 is too low', 'Balance 1,300 is too low'],
  ['Query returned 42 rows', 'Query returned 404 rows', 'Query returned 7 rows'],
  ['Expired at 2026-03-01T00:00:00.120Z', 'Expired at 2026-04-02 10:00:00+02:00'],
  ['Closed on Sat, 02 Jan 2027 11:34:36 GMT', 'Closed on Sun, 07 Feb 2027 01:00:00 GMT'],
  ['connect to 10.0.0.1:5432', 'connect to [fe80::1]:80'],
  ['getaddrinfo ENOTFOUND a.example', 'getaddrinfo ENOTFOUND b.example'],
  ['GET https://a.example/x?y=z failed', 'GET http://b.example failed'],
  ['Bounced: ann@a.example', 'Bounced: bob+x@mail.b.example'],
  ['Invalid discount code "SUMMER"', 'Invalid discount code "WINTER"'],
  ['Expected a colour, received "bob"', 'Expected a colour, received "ann"'],
  ['Order "abc" must be paid', 'Order "xyz" must be paid'],
  ['Cannot use "short"', `Cannot use "${'long '.repeat(120)}"`, `Cannot use "${'cut off '.repeat(200)}"`],
  [`Unknown ids: ${uuids(1)}`, `Unknown ids: ${uuids(9)}`, `Unknown ids: ${uuids(60)}`],
  ['Unknown tags "a"', 'Unknown tags "b", "c"'],
  ['{"error":"slow down","trace":"AbC"}', '{"error":"slow down","trace":"dEf"}'],
])('groups "%s" with its like', (...messages) => {
  expect(new Set(messages.map(idOf)).size, messages.map(maskMessage).join('\n')).toBe(1);
});

it.each([
  ['HTTP 502', 'HTTP 503'],
  ['Request failed with status code 404', 'Request failed with status code 500'],
  ['The API returned 401', 'The API returned 403'],
  ['Exit code 1', 'Exit code 137'],
  ['ORA-00942: failed', 'ORA-01017: failed'],
  ['"email" is required', '"phone" is required'],
  ['"email" must be a string', '"phone" must be a string'],
  ['address1: is empty', 'address2: is empty'],
  ['{"code":"card_declined"}', '{"code":"expired_card"}'],
  ['{"code":100,"error_subcode":2804003}', '{"code":100,"error_subcode":2804050}'],
  ['{"error":"slow down"}', '{"error":"bad token"}'],
])('keeps "%s" apart from "%s"', (one, other) => {
  expect(idOf(one)).not.toBe(idOf(other));
});

it('gives a short, well-formed pattern for any message', () => {
  const piece = fc.constantFrom('"', "'", '\\', '😀', '1', 'a', ':', '.', '-', ' ', '"error":', '/', '@', ')=(');
  const messages = fc
    .tuple(fc.array(piece, { minLength: 1 }), fc.nat(700))
    .map(([parts, times]) => parts.join('').repeat(times));
  fc.assert(
    fc.property(messages, (message) => {
      expect(maskMessage(message).length).toBeLessThanOrEqual(300);
      expect(maskMessage(message)).not.toMatch(/\p{Surrogate}/u);
    }),
    seeded(),
  );
});

// A pattern that backtracked, or read the whole of these, would never finish.
it.each(['"', '\\"', "'a", '1.', '1:', 'a-', 'a:', 'a@', '/a', 'aa://', '"error":"', 'ab_A', ')=(', '<n> ', ' '])(
  'reads only the start of a huge run of %s',
  (piece) => {
    expect(maskMessage(`${piece.repeat(2_000_000)}!`)).toBe(maskMessage(piece.repeat(1000)));
  },
);
