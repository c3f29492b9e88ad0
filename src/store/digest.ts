import { hash } from 'node:crypto';

/** A 132-bit hash, as text. */
export function digestOf(data: Uint8Array | string): string {
  return hash('sha256', data, 'base64url').slice(0, 22);
}
