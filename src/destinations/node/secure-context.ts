import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createSecureContext, type SecureContext } from 'node:tls';
import type { TlsOptions } from '../../core/destinations/tls-options.ts';
import { RepriseError } from '../../core/reprise-error.ts';

const PROBLEMS: Record<string, string> = {
  ERR_OSSL_X509_KEY_VALUES_MISMATCH: 'the key does not belong to the certificate',
  ERR_OSSL_BAD_DECRYPT: 'the key is encrypted, and the passphrase is missing or wrong',
};

/** Reads and checks the certificates for the server at `host`, so that a wrong one stops start-up. */
export function secureContextOf(tls: TlsOptions, host: string): SecureContext {
  const refusal = (problem: string): RepriseError =>
    new RepriseError('invalid_input', `The tls options for ${host} cannot be used: ${problem}.`);

  function read(part: 'ca' | 'cert' | 'key'): string | undefined {
    const path = tls[`${part}File`];
    try {
      return path === undefined ? tls[part] : readFileSync(path, 'utf8');
    } catch (error) {
      const { code, message } = error as NodeJS.ErrnoException;
      throw refusal(`${part}File: ${code === 'ENOENT' ? `there is no file ${path}` : message}`);
    }
  }

  // Joining files that were saved on Windows leaves byte-order marks inside, and OpenSSL skips a block that follows one.
  const [ca, cert, key] = [read('ca'), read('cert'), read('key')].map((text) => text?.replaceAll('\uFEFF', ''));
  // Node would accept any text as a list of no authorities.
  for (const [part, text] of Object.entries({ ca, cert })) {
    if (text === undefined) continue;
    if (!isCertificate(text)) throw refusal(`${part} is not a certificate in PEM format`);
    // Node also ignores a damaged certificate later in a list of authorities, and may ignore all that follow it.
    const damaged = splitCertificates(text).findIndex((pem) => !isCertificate(pem));
    if (damaged !== -1)
      throw refusal(`certificate ${damaged + 1} in ${part} is damaged. Check that it is complete and not indented`);
  }
  const unreadableKey = 'key is not a private key in PEM format, or its passphrase is wrong';
  if (key === '') throw refusal(unreadableKey);
  try {
    return createSecureContext({ ca, cert, key, passphrase: tls.passphrase });
  } catch (error) {
    const { code = '', message } = error as NodeJS.ErrnoException;
    throw refusal(PROBLEMS[code] ?? (code === 'ERR_OSSL_UNSUPPORTED' ? unreadableKey : message));
  }
}

/** The text of each certificate in a PEM file, from its first line up to the next certificate. */
function splitCertificates(pem: string): string[] {
  const starts = [...pem.matchAll(/^[ \t]*-----BEGIN [A-Z\d ]*CERTIFICATE-----/gm)].map(({ index }) => index);
  return starts.map((start, position) => pem.slice(start, starts[position + 1]));
}

function isCertificate(pem: string): boolean {
  try {
    return Boolean(new X509Certificate(pem));
  } catch {
    return false;
  }
}
