import { z } from 'zod';
import type { GoogleAdsOptions } from '../../../core/destinations/google-ads-options.ts';
import { holdError } from '../../faults.ts';
import { faultOfStatus, type VendorReply, type VendorRequest } from '../call-vendor.ts';
import type { Row, VendorBatch } from '../vendor-batch.ts';

const TOKEN_URL = 'https://oauth2.googleapis.com/token';
const RENEW_EARLY_MS = 300_000;

const grantSchema = z.object({ access_token: z.string().min(1), expires_in: z.coerce.number().catch(3600) });
const denialSchema = z.object({ error: z.string(), error_description: z.string().optional() });

/** Calls Google with an access token, which it keeps in memory until it is about to expire. */
export class GoogleClient {
  readonly secrets: readonly string[];
  readonly #options: GoogleAdsOptions<number>;
  #token: { readonly value: string; readonly renewAt: number } | undefined;

  constructor(options: GoogleAdsOptions<number>) {
    this.#options = options;
    this.secrets = [options.clientSecret, options.refreshToken, options.developerToken ?? ''];
  }

  async call(
    vendorBatch: VendorBatch,
    rows: readonly Row<unknown>[],
    request: Omit<VendorRequest, 'secrets'>,
  ): Promise<VendorReply> {
    const callWith = (token: string): Promise<VendorReply> =>
      vendorBatch.call(rows, {
        ...request,
        headers: { ...request.headers, authorization: `Bearer ${token}` },
        secrets: [...this.secrets, token],
      });
    const kept = this.#token;
    if (kept && vendorBatch.now() < kept.renewAt) {
      const reply = await callWith(kept.value);
      // A 401 means that the token was revoked before it expired. In that case, get a new one and try again.
      if (reply.status !== 401) return reply;
      if (this.#token === kept) this.#token = undefined;
    }
    return callWith(await this.#refresh(vendorBatch));
  }

  async #refresh(vendorBatch: VendorBatch): Promise<string> {
    const { clientId, clientSecret, refreshToken, tokenUrl = TOKEN_URL } = this.#options;
    const body = new URLSearchParams({
      grant_type: 'refresh_token',
      client_id: clientId,
      client_secret: clientSecret,
      refresh_token: refreshToken,
    });
    // Pass no rows, so that this reply, which contains the access token, is not stored in any job's history.
    const reply = await vendorBatch.call([], { url: tokenUrl, body, secrets: this.secrets });
    const grant = reply.ok ? grantSchema.safeParse(reply.json).data : undefined;
    if (grant) {
      const lifeMs = grant.expires_in * 1000;
      const renewAt = vendorBatch.now() + Math.max(lifeMs / 2, lifeMs - RENEW_EARLY_MS);
      this.#token = { value: grant.access_token, renewAt };
      return grant.access_token;
    }
    const denial = denialSchema.safeParse(reply.json).data;
    const said = denial && (denial.error_description ?? denial.error);
    if (!denial || ![400, 401].includes(reply.status)) throw faultOfStatus("Google's token service", reply, said);
    throw holdError(
      denial.error,
      `Google refused the credentials (${said}). Check clientId, clientSecret and refreshToken`,
    );
  }
}
