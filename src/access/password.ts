import { randomBytes, scrypt, timingSafeEqual } from 'node:crypto';
import { RepriseError } from '../core/reprise-error.ts';

/** scrypt's N, r and p, which take 32 MiB. A hash names its own, so these can rise. */
const COST = [2 ** 15, 8, 3];
const KEY_BYTES = 32;
const MOST_WAITING = 32;

/** Checked in place of an unknown user's, so that the answer takes as long. */
const NOBODYS_HASH = format(Buffer.alloc(16), Buffer.alloc(KEY_BYTES));

let line: Promise<unknown> = Promise.resolve();
let waiting = 0;

export async function hashPassword(password: string): Promise<string> {
  const salt = randomBytes(16);
  return format(salt, await derive(password, salt, COST));
}

/** `isTrusted` is for a browser that has signed in before, which strangers who fill the line must not keep out. */
export async function verifyPassword(
  password: string,
  hash: string = NOBODYS_HASH,
  { isTrusted = false } = {},
): Promise<boolean> {
  const [, cost = '', salt = '', key = ''] = hash.split('$');
  const derived = await derive(password, Buffer.from(salt, 'base64'), cost.split(',').map(Number), isTrusted);
  return timingSafeEqual(derived, Buffer.from(key, 'base64'));
}

function format(salt: Buffer, key: Buffer): string {
  return ['scrypt', COST.join(','), salt.toString('base64'), key.toString('base64')].join('$');
}

/** One at a time: a flood of sign-ins must not take the threads that deliveries need for DNS and files. */
async function derive(
  password: string,
  salt: Buffer,
  [N, r, p]: readonly number[],
  isTrusted = false,
): Promise<Buffer> {
  if (waiting >= MOST_WAITING && !isTrusted)
    throw new RepriseError('unavailable', 'Too many passwords are being checked at once. Try again.');
  waiting++;
  const derived = line.then(
    () =>
      new Promise<Buffer>((resolve, reject) => {
        // Keyboards differ in how they compose the same letter.
        scrypt(password.normalize('NFKC'), salt, KEY_BYTES, { N, r, p, maxmem: 2 ** 28 }, (error, key) =>
          error ? reject(error) : resolve(key),
        );
      }),
  );
  line = derived.catch(() => {}).then(() => waiting--);
  return derived;
}
