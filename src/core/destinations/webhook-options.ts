import { z } from 'zod';
import { type Secrets, sortSecrets } from '../access/credentials.ts';
import { listSecrets, type SecretList, secretListSchema } from '../access/secret-list.ts';
import { strict } from '../validate.ts';
import { type TlsOptions, tlsSchema } from './tls-options.ts';

/** Where and how a queue's jobs are posted. */
export interface WebhookOptions {
  url: string;
  /** `whsec_` and base64. Signs each request as Standard Webhooks describes. With a list, each secret signs it. */
  secret?: SecretList | undefined;
  headers?: Record<string, string> | undefined;
  /** Replies that skip the retries. Default: 400, 405, 410, 413, 415 and 422. */
  permanentStatuses?: readonly number[] | undefined;
  /** A client certificate, or the receiver's own certificate authority. */
  tls?: TlsOptions | undefined;
}

const OWN_HEADERS =
  /^(content-length|transfer-encoding|connection|keep-alive|upgrade|expect|webhook-.*|reprise-attempt)$/i;

// The messages never quote the value, which may be a secret.
export const httpUrlSchema: z.ZodURL = z.url({ protocol: /^https?$/, error: 'must be an http:// or https:// URL' });

const BAD_SECRET =
  'must be "whsec_" and at least 16 bytes in base64. Make one with: echo "whsec_$(openssl rand -base64 32)"';

export function problemOfWebhookSecret(secret: string): string | undefined {
  return secret.length >= 22 && z.base64().safeParse(signingKeyOf(secret)).success ? undefined : BAD_SECRET;
}

export const webhookShape = {
  url: httpUrlSchema,
  secret: secretListSchema(z.string().refine((secret) => !problemOfWebhookSecret(secret), BAD_SECRET)).optional(),
  headers: z
    .record(z.string(), z.string().regex(/^[\t\x20-\x7e]*$/, 'must be one line of ASCII text'))
    .superRefine((headers, context) => {
      for (const name of Object.keys(headers)) {
        if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name))
          context.addIssue({ code: 'custom', path: [name], message: 'is not a header name' });
        if (OWN_HEADERS.test(name)) context.addIssue({ code: 'custom', path: [name], message: 'is set by Reprise' });
      }
    })
    .optional(),
  permanentStatuses: z.array(z.int().min(300).max(599)).optional(),
  tls: tlsSchema.optional(),
};

export function webhookSchemaWith(secret: z.ZodType<WebhookOptions['secret']>): z.ZodType<WebhookOptions> {
  return strict({ ...webhookShape, secret: secret.optional() }).refine(({ url, tls }) => !tls || /^https:/i.test(url), {
    path: ['tls'],
    error: 'needs an https:// URL',
  });
}

export const webhookSchema: z.ZodType<WebhookOptions> = webhookSchemaWith(webhookShape.secret);

/** The base64 part of a webhook secret. */
export function signingKeyOf(secret: string): string {
  return secret.replace(/^whsec_/, '');
}

/** The `Authorization` value for a URL that carries a user and password. */
export function basicCredentialsOf(url: URL): string | null {
  if (!url.username && !url.password) return null;
  return `Basic ${btoa(unescape(`${url.username}:${url.password}`))}`;
}

/** The long segments of a URL's path. They may be secrets, because some services put a credential in the path. */
export function longPathSegments(url: string): string[] {
  return new URL(url).pathname.split('/').filter((segment) => segment.length >= 20);
}

/** Everything in a webhook's options that is or may be a credential. */
export function secretsOfWebhook(webhook: WebhookOptions): Secrets {
  const url = new URL(webhook.url);
  const headers = Object.entries(webhook.headers ?? {}).filter(
    ([name]) => !/^(content-type|accept.*|user-agent|host)$/i.test(name),
  );
  const { credentials, possible } = sortSecrets([
    ...[...headers, ['authorization', basicCredentialsOf(url) ?? ''] as const].flatMap(([name, value]) =>
      [value, value.split(' ').at(-1) ?? ''].map((form) => [name, form] as const),
    ),
    ...url.searchParams,
    ...url.search.split('&').map((pair) => [pair.split('=')[0] ?? '', pair.slice(pair.indexOf('=') + 1)] as const),
    ...longPathSegments(webhook.url).map((segment) => ['', segment] as const),
  ]);
  return {
    credentials: [
      ...listSecrets(webhook.secret).map(signingKeyOf),
      url.password,
      unescape(url.password),
      webhook.tls?.key ?? '',
      webhook.tls?.passphrase ?? '',
      ...credentials,
    ],
    possible,
  };
}
