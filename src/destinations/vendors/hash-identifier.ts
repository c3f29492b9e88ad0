import { createHash } from 'node:crypto';

/**
 * SHA-256 in hex of a value in lower case and in a vendor's normal form. One that is hashed already stays as it is.
 * One that has no normal form could match nobody, and is left out.
 */
export function hashIdentifier(
  value: string | undefined,
  normalise: (lowered: string) => string | undefined,
): string | undefined {
  const lowered = value?.trim().toLowerCase();
  if (!lowered || /^[\da-f]{64}$/.test(lowered)) return lowered || undefined;
  const normal = normalise(lowered);
  return normal ? createHash('sha256').update(normal).digest('hex') : undefined;
}

export function asEmail(text: string): string | undefined {
  return /^[^\s@]+@[^\s@]+$/.test(text) ? text : undefined;
}

/** A phone number's digits from its country code on. The "(0)" of "+44 (0)20" is not dialled from abroad. */
export function asPhoneDigits(text: string): string | undefined {
  const digits = text.replace(/\(0\)|\D/g, '').replace(/^0+/, '');
  return digits.length >= 7 && digits.length <= 15 ? digits : undefined;
}
