import { z } from 'zod';
import { strict } from '../validate.ts';

/** The certificates of a TLS connection. Each is given as PEM text, or as a file that is read at start-up. */
export interface TlsOptions {
  /** The certificate authorities to trust, in place of Node's own. */
  ca?: string | undefined;
  caFile?: string | undefined;
  /** The client certificate, followed by any intermediate ones. */
  cert?: string | undefined;
  certFile?: string | undefined;
  /** The client certificate's private key. */
  key?: string | undefined;
  keyFile?: string | undefined;
  /** For a key that is encrypted. */
  passphrase?: string | undefined;
}

const PARTS = ['ca', 'cert', 'key'] as const;

/** The options that name a file. */
export const TLS_FILE_OPTIONS: readonly string[] = PARTS.map((part) => `${part}File`);

const pem = (part: string): z.ZodOptional<z.ZodString> =>
  z.string().includes('-----BEGIN ', `must be PEM text. For the name of a file, use ${part}File`).optional();

const file = z
  .string()
  .min(1)
  .refine((path) => !path.includes('-----BEGIN '), 'must be the name of a file, not PEM text')
  .optional();

export const tlsSchema: z.ZodType<TlsOptions> = strict({
  ca: pem('ca'),
  caFile: file,
  cert: pem('cert'),
  certFile: file,
  key: pem('key'),
  keyFile: file,
  passphrase: z.string().optional(),
}).superRefine((tls, context) => {
  for (const part of PARTS) if (tls[part] && tls[`${part}File`]) context.addIssue(`give either ${part} or ${part}File`);
  if (!(tls.cert ?? tls.certFile) !== !(tls.key ?? tls.keyFile))
    context.addIssue('a client certificate needs both cert (or certFile) and key (or keyFile)');
});
