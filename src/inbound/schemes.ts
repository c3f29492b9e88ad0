import { createHmac } from 'node:crypto';
import { signingKeyOf } from '../core/destinations/webhook-options.ts';
import type { Sender } from '../core/inbound/inbound-options.ts';

/** HTTP headers, by their names in lower case. */
export type HttpHeaders = Readonly<Record<string, string | undefined>>;

/** What a signature covers. A scheme leaves out the parts that it does not sign. */
export interface Signed {
  readonly body: Uint8Array | string;
  readonly id: string;
  /** Epoch seconds, as they are written in the request. */
  readonly timestamp: string;
}

/** How one sender signs its requests and names its events. */
export interface Scheme {
  /** The name to use in messages. */
  readonly signatureHeader: string;
  /** The headers that describe the event. Only these are stored and forwarded. */
  readonly eventHeaders: RegExp | null;
  /** The signatures that a request has. `timestamp` is present if the scheme signs one. */
  read(headers: HttpHeaders): { signatures: string[]; timestamp?: string };
  /** The id that is the same when the sender repeats a request. */
  idOf(headers: HttpHeaders, payload: () => unknown): unknown;
  signature(secret: string, signed: Signed): string;
  /** The headers that sign a request which has these event headers. It carries as many of the secrets as it can. */
  sign(secrets: Secrets, signed: Signed, headers: HttpHeaders): Record<string, string>;
}

export type Secrets = readonly [current: string, ...earlier: string[]];

function hmac(key: string | Buffer, prefix: string, { body }: Signed, form: 'hex' | 'base64', hash = 'sha256'): string {
  return createHmac(hash, key).update(prefix).update(body).digest(form);
}

/** The rest of each item that starts with `prefix`. */
function after(prefix: string, items: readonly string[]): string[] {
  return items.flatMap((item) => (item.startsWith(prefix) ? item.slice(prefix.length) : []));
}

const stripe: Scheme = {
  signatureHeader: 'Stripe-Signature',
  eventHeaders: null,
  read(headers) {
    const items = headers['stripe-signature']?.split(',').map((item) => item.trim()) ?? [];
    return { signatures: after('v1=', items), timestamp: after('t=', items)[0] ?? '' };
  },
  idOf: (_, payload) => Object(payload()).id,
  signature: (secret, signed) => hmac(secret, `${signed.timestamp}.`, signed, 'hex'),
  sign: (secrets, signed) => ({
    'stripe-signature': `t=${signed.timestamp},${secrets.map((secret) => `v1=${stripe.signature(secret, signed)}`).join(',')}`,
  }),
};

const github: Scheme = {
  signatureHeader: 'X-Hub-Signature-256',
  eventHeaders: /^x-github-(event|delivery|hook-[\w-]+|enterprise-(host|version))$/,
  read: (headers) => ({ signatures: after('sha256=', [headers['x-hub-signature-256'] ?? '']) }),
  idOf: (headers) => headers['x-github-delivery'],
  signature: (secret, signed) => hmac(secret, '', signed, 'hex'),
  sign: ([secret], signed) => ({
    'x-hub-signature-256': `sha256=${github.signature(secret, signed)}`,
    // GitHub sends this one too, and older receivers check only it.
    'x-hub-signature': `sha1=${hmac(secret, '', signed, 'hex', 'sha1')}`,
  }),
};

/** Shopify's webhooks have headers that start with `x-shopify-`, and its events have the same ones without `x-`. */
const shopify: Scheme = {
  signatureHeader: 'X-Shopify-Hmac-Sha256',
  eventHeaders:
    /^(x-)?shopify-(topic|sub-topic|shop-domain|api-version|name|handle|action|triggered-at|test|[a-z-]+-id)$/,
  read: (headers) => ({
    signatures: [headers['x-shopify-hmac-sha256'] ?? headers['shopify-hmac-sha256'] ?? []].flat(),
  }),
  // One event has a delivery for each subscription, so the event's id is only the second choice.
  idOf: (headers) => headers['x-shopify-webhook-id'] ?? headers['shopify-webhook-id'] ?? headers['x-shopify-event-id'],
  signature: (secret, signed) => hmac(secret, '', signed, 'base64'),
  sign: ([secret], signed, headers) => ({
    [headers['shopify-topic'] ? 'shopify-hmac-sha256' : 'x-shopify-hmac-sha256']: shopify.signature(secret, signed),
  }),
};

/** Senders that use Svix name the same three headers `svix-`, in place of `webhook-`. */
const standard: Scheme = {
  signatureHeader: 'Webhook-Signature',
  eventHeaders: /^(webhook|svix)-id$/,
  read: (headers) => ({
    signatures: after('v1,', (headers['webhook-signature'] ?? headers['svix-signature'])?.split(' ') ?? []),
    timestamp: headers['webhook-timestamp'] ?? headers['svix-timestamp'] ?? '',
  }),
  idOf: (headers) => headers['webhook-id'] ?? headers['svix-id'],
  signature: (secret, signed) =>
    hmac(Buffer.from(signingKeyOf(secret), 'base64'), `${signed.id}.${signed.timestamp}.`, signed, 'base64'),
  sign(secrets, signed, headers) {
    const { id, timestamp } = signed;
    const signature = secrets.map((secret) => `v1,${standard.signature(secret, signed)}`).join(' ');
    return {
      'webhook-id': id,
      'webhook-timestamp': timestamp,
      'webhook-signature': signature,
      ...(headers['svix-id'] && { 'svix-id': id, 'svix-timestamp': timestamp, 'svix-signature': signature }),
    };
  },
};

export const SCHEMES: Readonly<Record<Sender, Scheme>> = { stripe, github, shopify, standard };

/** The headers that describe the event, if an HTTP request can carry them. */
export function eventHeadersOf({ eventHeaders }: Scheme, headers: object): Record<string, string> {
  return Object.fromEntries(
    Object.entries(headers).filter(
      ([name, value]) => eventHeaders?.test(name) && typeof value === 'string' && /^[ -~]*$/.test(value),
    ),
  );
}
