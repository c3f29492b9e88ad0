import { timingSafeEqual } from 'node:crypto';
import { type InboundOptions, secretsOfInbound } from '../core/inbound/inbound-options.ts';
import { RepriseError } from '../core/reprise-error.ts';
import { type HttpHeaders, SCHEMES } from './schemes.ts';

/** How far a signed time may be from now. The senders' own libraries allow the same. */
const TOLERANCE_SECONDS = 300;

/**
 * Throws `unauthorized` if the headers alone show that a request is unsigned or stale, so that its body need not be
 * read. Otherwise it returns the function that checks the body, and throws in the same way.
 */
export function verifyRequest(options: InboundOptions, headers: HttpHeaders, now: number): (body: Uint8Array) => void {
  const scheme = SCHEMES[options.verify];
  const { signatures, timestamp } = scheme.read(headers);
  if (signatures.length === 0) throw unauthorized(`The request has no signature in ${scheme.signatureHeader}.`);
  if (timestamp !== undefined && !(/^\d+$/.test(timestamp) && Math.abs(now / 1000 - +timestamp) <= TOLERANCE_SECONDS))
    throw unauthorized("The request's timestamp is missing, or is more than 5 minutes from this server's time.");
  const id = String(scheme.idOf(headers, () => null) ?? '');
  return (body) => {
    for (const secret of secretsOfInbound(options)) {
      const expected = Buffer.from(scheme.signature(secret, { body, id, timestamp: timestamp ?? '' }));
      if (signatures.some((signature) => isSame(Buffer.from(signature), expected))) return;
    }
    throw unauthorized("The signature does not match the body. Check the queue's inbound secret.");
  };
}

function isSame(given: Buffer, expected: Buffer): boolean {
  return given.length === expected.length && timingSafeEqual(given, expected);
}

function unauthorized(message: string): RepriseError {
  return new RepriseError('unauthorized', message);
}
