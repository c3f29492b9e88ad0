// A password takes a fifth of a second to check, and the tests check the same few again and again. Each new password,
// salt or cost still goes through the real scrypt, so every result is the real one.
import crypto from 'node:crypto';
import { syncBuiltinESMExports } from 'node:module';
import { afterAll } from 'vitest';

const { scrypt } = crypto;
const keys = new Map<string, Buffer>();

function remembering(...args: Parameters<typeof scrypt>) {
  const [password, salt, length, options, done] = args;
  const input = JSON.stringify([password, salt, length, options]);
  const known = keys.get(input);
  if (known) return void setImmediate(done, null, known);
  scrypt(password, salt, length, options, (error, key) => {
    if (!error) keys.set(input, key);
    done(error, key);
  });
}

function install(version: unknown) {
  Object.assign(crypto, { scrypt: version });
  syncBuiltinESMExports();
}

install(remembering);
afterAll(() => install(scrypt));
