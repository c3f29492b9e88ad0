import type { GoogleAdsOptions } from '../../../core/destinations/google-ads-options.ts';
import type { ReasonKind } from '../../../core/destinations/google-ads-reasons.ts';
import { holdError, permanentError, retryableError, THROTTLED } from '../../faults.ts';
import type { Conversion } from './conversion.ts';

/** Why either API did not record a conversion. */
export interface Problem {
  readonly reason: string;
  readonly kind: ReasonKind;
  /** In Google's own words. */
  readonly message?: string | undefined;
}

const SET_UP_ADVICE = {
  accountSetUp: 'Check customerId, loginCustomerId and the access to the account',
  actionSetUp: 'Check that the conversion action belongs to customerId and imports from clicks',
  userDataSetUp:
    'Accept the customer data terms and turn on enhanced conversions for leads, or set sendEmailAndPhone: false',
} as const;

export function isSetUp(kind: ReasonKind): kind is keyof typeof SET_UP_ADVICE {
  return kind in SET_UP_ADVICE;
}

/** The outcome of a conversion that Google refused as soon as it was sent. */
export function judgeRefusal(problem: Problem, conversion: Conversion, options: GoogleAdsOptions<number>): unknown {
  const { kind, reason } = problem;
  // A wrongly set-up conversion action holds the queue only if it is the main action. Otherwise it would delay the
  // events that use other actions.
  const holds = kind === 'actionSetUp' ? isMainAction(conversion.conversionActionId, options) : isSetUp(kind);
  return holds ? holdError(reason, describe(problem)) : judgeReason(problem);
}

/** The outcome of a conversion where the queue is not to be held. `waitMs` replaces the policy's wait before a retry. */
export function judgeReason(problem: Problem, waitMs: number | null = null): unknown {
  const { kind, reason } = problem;
  if (kind === 'duplicate') return { duplicate: true };
  if (kind === 'invalid') return permanentError(reason, describe(problem));
  return retryableError(kind === 'quota' ? THROTTLED : reason, describe(problem), waitMs);
}

function describe({ kind, reason, message }: Problem): string {
  const words = message ? `${reason}: ${message}` : reason;
  if (isSetUp(kind)) return `Google Ads is not set up for the conversion (${words}). ${SET_UP_ADVICE[kind]}`;
  if (kind === 'newClick' || kind === 'newAction') return `Google Ads cannot match the conversion yet (${words})`;
  return `Google Ads ${kind === 'invalid' ? 'refused' : 'could not process'} the conversion (${words})`;
}

/** Whether an action is the queue's default, or its only one. */
function isMainAction(id: string, { conversionActionId, conversionActions = {} }: GoogleAdsOptions<number>): boolean {
  if (conversionActionId !== undefined) return id === conversionActionId;
  const ids = new Set(Object.values(conversionActions));
  return ids.size === 1 && ids.has(id);
}
