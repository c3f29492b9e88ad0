import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempFolder } from './temp-folder.ts';

const NEW_KEY = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:prime256v1', '-nodes'];

/** A new certificate authority, made by OpenSSL. Its folder has `ca.pem`, and `NAME.pem` and `NAME.key` for what it issues. */
export function createAuthority(folder = tempFolder()) {
  const openssl = (...args: string[]) => execFileSync('openssl', args, { cwd: folder, stdio: 'pipe' });
  const read = (name: string) => readFileSync(join(folder, name), 'utf8');
  openssl('req', '-x509', ...NEW_KEY, '-subj', '/CN=Test authority', '-keyout', 'ca.key', '-out', 'ca.pem');
  return {
    folder,
    ca: read('ca.pem'),
    /** One for 0 days has expired already. */
    issue(name: string, { hosts = 'IP:127.0.0.1', days = 2 } = {}) {
      writeFileSync(join(folder, 'extensions'), `subjectAltName=${hosts}`);
      openssl('req', ...NEW_KEY, '-subj', `/CN=${name}`, '-keyout', `${name}.key`, '-out', 'request');
      const signer = ['-CA', 'ca.pem', '-CAkey', 'ca.key', '-CAcreateserial', '-extfile', 'extensions'];
      openssl('x509', '-req', '-in', 'request', ...signer, '-days', String(days), '-out', `${name}.pem`);
      return { cert: read(`${name}.pem`), key: read(`${name}.key`) };
    },
  };
}
