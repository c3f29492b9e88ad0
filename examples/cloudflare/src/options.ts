import type { AssetsBinding, D1Binding, WorkerOptions } from 'reprise-queue/cloudflare';

export interface Env {
  DB: D1Binding;
  ASSETS: AssetsBinding;
  GOOGLE_ADS_CUSTOMER_ID: string;
  GOOGLE_ADS_CONVERSION_ACTION_ID: string;
  // Set each of these with `wrangler secret put`.
  REPRISE_ADMIN_TOKEN: string;
  WRITE_KEY: string;
  GOOGLE_CLIENT_ID: string;
  GOOGLE_CLIENT_SECRET: string;
  GOOGLE_REFRESH_TOKEN: string;
  // Only for trying it against something other than Google.
  GOOGLE_ADS_URL?: string;
  GOOGLE_TOKEN_URL?: string;
}

/** Takes orders in Segment's format, and uploads each as a conversion until Google can match its click. */
export function optionsOf(env: Env): WorkerOptions {
  return {
    database: env.DB,
    assets: env.ASSETS,
    adminToken: env.REPRISE_ADMIN_TOKEN,
    plan: 'free',
    declare(reprise) {
      reprise.queue('google-ads', {
        googleAds: {
          customerId: env.GOOGLE_ADS_CUSTOMER_ID,
          conversionActionId: env.GOOGLE_ADS_CONVERSION_ACTION_ID,
          clientId: env.GOOGLE_CLIENT_ID,
          clientSecret: env.GOOGLE_CLIENT_SECRET,
          refreshToken: env.GOOGLE_REFRESH_TOKEN,
          baseUrl: env.GOOGLE_ADS_URL,
          tokenUrl: env.GOOGLE_TOKEN_URL,
        },
        retry: { every: '30m', ttl: '72h' },
      });
      reprise.pipeline('shop', {
        writeKey: env.WRITE_KEY,
        destinations: [{ queue: 'google-ads', events: ['Order Completed'] }],
      });
    },
  };
}
