import { RepriseError } from '../../core/reprise-error.ts';

const EXPLANATIONS: readonly (readonly [pattern: RegExp, problem: string, advice: string])[] = [
  [
    /self.signed certificate|unable to (get|verify) .*certificate/,
    "PostgreSQL's TLS certificate is signed by an authority that is not trusted here",
    "Get that authority's certificate from your provider, and name the file with sslrootcert=/path/to/ca.pem in the " +
      'URL or in PGSSLROOTCERT (ssl.ca, for a pool of your own). To encrypt without verifying, use sslmode=no-verify.',
  ],
  [
    /does not match certificate's altnames/,
    "PostgreSQL's TLS certificate is for another host name",
    'Connect by a name in the certificate, or verify only its authority with sslmode=verify-ca and sslrootcert in the URL.',
  ],
  [
    /certificate (has expired|is not yet valid)/,
    "PostgreSQL's TLS certificate is not valid at this time",
    "Renew the certificate, or correct this machine's clock.",
  ],
  [
    /server does not support SSL/,
    'PostgreSQL does not offer TLS',
    'Turn on ssl in the server, or use sslmode=disable in the URL.',
  ],
  [
    /pg_hba\.conf.*no encryption/,
    'PostgreSQL refused a connection without TLS',
    'If it requires TLS, use sslmode=require in the URL. Otherwise, allow this client in pg_hba.conf.',
  ],
  [
    /requires a valid client certificate/,
    'PostgreSQL asks for a client certificate',
    'Name its files with sslcert and sslkey in the URL.',
  ],
  [
    /^E[A-Z]+: .*, (open '|read$)/,
    'A TLS file for PostgreSQL cannot be read',
    'Check sslrootcert, sslcert and sslkey in the URL, and PGSSLROOTCERT.',
  ],
];

/** For a connection that failed because of its TLS settings: an error that names the setting to change. */
export function explainTlsError(message: string): RepriseError | undefined {
  const [, problem, advice] = EXPLANATIONS.find(([pattern]) => pattern.test(message)) ?? [];
  // Some versions of Node add advice of their own after a semicolon, which is no help with a private authority.
  return problem ? new RepriseError('cannot_open', `${problem} (${message.split('; ')[0]}). ${advice}`) : undefined;
}
