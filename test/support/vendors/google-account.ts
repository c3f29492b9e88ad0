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
  /** Actions in their first hours, which take nothing yet. */
  readonly newActions = new Set<string>();
  /** The reason for refusing every conversion with an email or a phone, while the account is not set up for them. */
  userDataReason: string | undefined;
  /** Clicks that the Data Manager refuses at once, in the same words as a missing action. */
  readonly unknownClicks = new Set<string>();
  /** Whether the Data Manager lists only the first violation in a request. */
  listsOneViolation = false;
  /** How many of the events that failed for one reason the Data Manager's status names. It may name none. */
  mostIndices = Infinity;
  /** How long a request to the Data Manager stays `PROCESSING`. */
  processingMs = 0;
  /** Whether the Data Manager counts a resent conversion as an error. Google's documents allow both. */
  reportsDuplicates = false;
  /** Each conversion as it was first sent, by its action and transaction id. */
  readonly recorded = new Map<string, Record<string, unknown>>();
  /** The Data Manager's requests by id, with the reason of each event, or null if it did not fail. */
  readonly requests = new Map<string, { at: number; size: number; reasons: (string | null)[] }>();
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
