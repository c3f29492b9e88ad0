import { randomBytes, scrypt, timingSafeEqual } from 'node:crypto';
import { RepriseError } from '../core/reprise-error.ts';

/**
 * scrypt's parameters N, r and p, which take 32 MiB. Each hash stores its own parameters, so these can be raised
 * without breaking stored passwords.
 */
const COST = [2 ** 15, 8, 3];
const KEY_BYTES = 32;
const MAX_WAITING = 32;

/**
 * For an unknown user, the password is checked against this hash. The response then takes as long as for a real user,
 * and does not reveal which names exist.
 */
const DUMMY_HASH = format(Buffer.alloc(16), Buffer.alloc(KEY_BYTES));

let lastInQueue: Promise<unknown> = Promise.resolve();
let waiting = 0;

export async function hashPassword(password: string): Promise<string> {
  const salt = randomBytes(16);
  return format(salt, await derive(password, salt, COST));
}

/**
 * Checks a password against its hash. `isTrusted` is for a browser that has signed in before. Its check is queued even
 * when the queue is full, so that a flood of sign-ins cannot lock the user out.
 */
export async function verifyPassword(
  password: string,
  hash: string = DUMMY_HASH,
  { isTrusted = false } = {},
): Promise<boolean> {
  const [, cost = '', salt = '', key = ''] = hash.split('$');
  const derived = await derive(password, Buffer.from(salt, 'base64'), cost.split(',').map(Number), isTrusted);
  return timingSafeEqual(derived, Buffer.from(key, 'base64'));
}

function format(salt: Buffer, key: Buffer): string {
  return ['scrypt', COST.join(','), salt.toString('base64'), key.toString('base64')].join('$');
}

/**
 * Runs scrypt for one password at a time, so that a flood of sign-ins cannot occupy the thread pool that deliveries
 * need for DNS and files.
 */
async function derive(
  password: string,
  salt: Buffer,
  [N, r, p]: readonly number[],
  isTrusted = false,
): Promise<Buffer> {
  if (waiting >= MAX_WAITING && !isTrusted)
    throw new RepriseError('unavailable', 'Too many passwords are being checked at once. Try again.');
  waiting++;
  const derived = lastInQueue.then(
    () =>
      new Promise<Buffer>((resolve, reject) => {
        // The password is normalized because keyboards can encode the same accented letter in different ways.
        scrypt(password.normalize('NFKC'), salt, KEY_BYTES, { N, r, p, maxmem: 2 ** 28 }, (error, key) =>
          error ? reject(error) : resolve(key),
        );
      }),
  );
  lastInQueue = derived.catch(() => {}).then(() => waiting--);
  return derived;
}
