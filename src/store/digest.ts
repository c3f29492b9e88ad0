import { createHash } from 'node:crypto';

/** A 132-bit hash, as text. */
export function digestOf(data: Uint8Array | string): string {
  return createHash('sha256').update(data).digest('base64url').slice(0, 22);
}
