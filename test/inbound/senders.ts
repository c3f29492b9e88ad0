import { createHmac } from 'node:crypto';
import { sign, verify } from '@octokit/webhooks-methods';
import '@shopify/shopify-api/adapters/web-api';
import { ApiVersion, LogSeverity, shopifyApi } from '@shopify/shopify-api';
import { Webhook } from 'standardwebhooks';
import Stripe from 'stripe';

type Headers = Record<string, string>;

interface Sender {
  /** The headers of a request. Schemes with no timestamp ignore `at`. */
  sign(secret: string, body: string, id: string, at?: Date): Promise<Headers>;
  /** A receiver's check, by the sender's own package. It rejects or gives false for a bad request. */
  check(secret: string, body: string, headers: Headers): Promise<boolean>;
}

const seconds = (at: Date) => Math.floor(at.getTime() / 1000);

export const SENDERS = {
  stripe: {
    sign: async (secret, payload, _, at = new Date()) => ({
      'stripe-signature': Stripe.webhooks.generateTestHeaderString({ payload, secret, timestamp: seconds(at) }),
    }),
    check: async (secret, body, headers) =>
      Boolean(Stripe.webhooks.constructEvent(body, headers['stripe-signature'] ?? '', secret)),
  },
  github: {
    sign: async (secret, body, id) => ({
      'x-hub-signature-256': await sign(secret, body),
      'x-github-delivery': id,
      'x-github-event': 'push',
    }),
    check: async (secret, body, headers) =>
      headers['x-github-event'] === 'push' && verify(secret, body, headers['x-hub-signature-256'] ?? ''),
  },
  shopify: {
    // Shopify's package can check a request but cannot sign one, so a test has it check these headers too.
    sign: async (secret, body, id) => ({
      'x-shopify-hmac-sha256': createHmac('sha256', secret).update(body).digest('base64'),
      'x-shopify-webhook-id': id,
      'x-shopify-topic': 'orders/create',
      'x-shopify-shop-domain': 'example.myshopify.com',
      'x-shopify-api-version': '2026-01',
    }),
    async check(apiSecretKey, rawBody, headers) {
      const { webhooks } = shopifyApi({
        apiKey: 'key',
        apiSecretKey,
        apiVersion: ApiVersion.January26,
        hostName: 'localhost',
        isEmbeddedApp: false,
        logger: { level: LogSeverity.Error },
      });
      const rawRequest = new Request('http://localhost/', { method: 'POST', headers });
      return (await webhooks.validate({ rawBody, rawRequest })).valid;
    },
  },
  standard: {
    sign: async (secret, body, id, at = new Date()) => ({
      'webhook-id': id,
      'webhook-timestamp': String(seconds(at)),
      'webhook-signature': new Webhook(secret).sign(id, at, body),
    }),
    check: async (secret, body, headers) => Boolean(new Webhook(secret).verify(body, headers)),
  },
} satisfies Record<string, Sender>;

export const SENDER_NAMES = Object.keys(SENDERS) as (keyof typeof SENDERS)[];

export const secretOf = (word: string) => `whsec_${Buffer.from(word.padEnd(24, '.')).toString('base64')}`;

/** An event whose bytes would change if it were parsed and written again. */
export const eventOf = (id: string) =>
  `{\n  "id": "${id}",\n  "object": "event",\n  "total": 1.10,\n  "name": "é😀"\n}`;
