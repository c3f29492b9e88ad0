import { hash, randomBytes } from 'node:crypto';

/** 192 random bits, for a token, a cookie or a setup code. */
export function newSecret(): string {
  return randomBytes(24).toString('hex');
}

/**
 * A secret is long and random, so a fast hash is enough. The time that it takes to compare two hashes also reveals
 * nothing about the secret.
 */
export function hashSecret(secret: string): string {
  return hash('sha256', secret);
}
