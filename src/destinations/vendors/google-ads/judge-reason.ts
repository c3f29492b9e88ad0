import { refusal, setback } from '../../faults.ts';

/** Google has the conversion already. */
const DUPLICATE = /^(DUPLICATE_(GCLID|TRANSACTION_ID)|CLICK_CONVERSION_ALREADY_EXISTS|ORDER_ID_ALREADY_IN_USE)$/;

/** Google may not have indexed the click yet. */
const TOO_NEW = /^(TOO_RECENT_.*|CLICK_NOT_FOUND)$/;

/** Google's own trouble, or nothing that it can name. */
const PASSING = /^(INTERNAL_ERROR|TRANSIENT_ERROR|DEADLINE_EXCEEDED|CONCURRENT_MODIFICATION|UNSPECIFIED|UNKNOWN)$/;

export function isDuplicate(reason: string): boolean {
  return DUPLICATE.test(reason);
}

export function isPassing(reason: string): boolean {
  return PASSING.test(reason);
}

/**
 * The outcome of one conversion that either API did not record, by its reason. `said` is Google's own message, and
 * `waitMs` replaces the policy's wait before a retry.
 */
export function judgeReason(reason: string, said?: string, waitMs: number | null = null): unknown {
  if (isDuplicate(reason)) return { duplicate: true };
  const words = said ? `${reason}: ${said}` : reason;
  if (TOO_NEW.test(reason)) return setback(reason, `Google Ads cannot match the conversion yet (${words})`, waitMs);
  if (isPassing(reason)) return setback(reason, `Google Ads could not process the conversion (${words})`, waitMs);
  return refusal(reason, `Google Ads refused the conversion (${words})`);
}
