import { SIGN_ON_PATH, type SignOn } from '../access/sign-on/sign-on.ts';
import { SESSION_ENDINGS } from '../core/access/session-endings.ts';
import { hasCode, RepriseError } from '../core/reprise-error.ts';
import type { Reprise } from '../library/reprise.ts';
import type { Authenticate } from './authenticate.ts';
import { readCookies } from './cookies.ts';

/** The ways in which people may sign in to the built-in accounts. */
export interface SignInMethods {
  readonly signOn?: SignOn | undefined;
  /** Default true. */
  readonly passwordSignIn?: boolean | undefined;
}

export const PASSWORDS_OFF = 'Signing in with a password is turned off. Use single sign-on.';

/** Also accepts the sessions of single sign-on. A refusal tells the panel which ways of signing in to offer. */
export function withSignOn(reprise: Reprise, byAccounts: Authenticate, methods: SignInMethods): Authenticate {
  const { signOn, passwordSignIn = true } = methods;
  if (!signOn) return byAccounts;
  const refuse = (message: string, details?: object): RepriseError =>
    new RepriseError('unauthorized', message, {
      details: { accounts: true, ...details, sign_on_url: signOn.panelUrl + SIGN_ON_PATH, passwords: passwordSignIn },
    });
  return async (request, context) => {
    let refusal: RepriseError;
    try {
      const caller = await byAccounts(request, context);
      if (caller.kind !== 'user' || passwordSignIn) return caller;
      refusal = refuse(PASSWORDS_OFF);
    } catch (error) {
      if (!hasCode(error, 'unauthorized')) throw error;
      refusal = refuse(error.message, error.details);
    }
    const found = await signOn.findSession(readCookies(reprise, request).session);
    if (found === 'expired') throw refuse(SESSION_ENDINGS.expired, { ended: found });
    if (found) return found;
    throw refusal;
  };
}
