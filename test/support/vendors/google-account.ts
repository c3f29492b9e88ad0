import type { Reply } from './stand-in.ts';

/** What Google knows of one advertiser, and what a test can change about it. */
export class GoogleAccount {
  readonly customerId = '1234567890';
  readonly actions = new Set(['555000111', '555000222']);
  readonly credentials = {
    clientId: 'stand-in.apps.example',
    clientSecret: 'stand-in-client-secret',
    refreshToken: '1//stand-in-refresh-token',
  };
  /** When each expires. Clear it to revoke them. */
  readonly accessTokens = new Map<string, number>();
  /** Whether the refresh token is revoked. */
  revoked = false;
  /** Whether the project may use `uploadClickConversions`. */
  allowlisted = true;
  /** Why the conversions of a click are not recorded, by its id: a reason without its prefix. */
  readonly reasons = new Map<string, string>();
  /** How long a request to the Data Manager stays `PROCESSING`. */
  processingMs = 0;
  /** Whether the Data Manager counts a resent conversion as an error. Google's documents allow both. */
  reportsDuplicates = false;
  /** Each conversion as it was first sent, by its action and transaction id. */
  readonly recorded = new Map<string, Record<string, unknown>>();
  /** The Data Manager's requests by id, with a reason for each event that failed. */
  readonly requests = new Map<string, { at: number; size: number; reasons: string[] }>();
  readonly now: () => number;

  constructor(now: () => number) {
    this.now = now;
  }

  get conversions() {
    return [...this.recorded.values()];
  }

  /** Whether the conversion is new. */
  record(action: string, transactionId: string | undefined, conversion: Record<string, unknown>) {
    const key = `${action}/${transactionId ?? this.recorded.size}`;
    return !this.recorded.has(key) && Boolean(this.recorded.set(key, conversion));
  }
}

export function rpcError(code: number, status: string, message: string, details: object[] = []): Reply {
  return { status: code, body: { error: { code, status, message, details } } };
}
