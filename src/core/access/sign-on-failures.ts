/** Why a single sign-on did not succeed, in the words that the panel shows. */
export const SIGN_ON_FAILURES = {
  stale: 'That sign-in has expired, was already used, or was started in another browser. Sign in again.',
  denied: 'The identity provider did not sign you in.',
  no_role: 'Your account has no role in Reprise. Ask an admin to give you one.',
  failed: "Single sign-on failed. The server's log says why.",
} as const;

export type SignOnFailure = keyof typeof SIGN_ON_FAILURES;
