import type { SessionEnd } from './accounts.ts';

/** What a user is told of a session that is over. */
export const SESSION_ENDINGS: Record<SessionEnd, string> = {
  expired: 'Your session has expired. Sign in again.',
  password_changed: 'You were signed out because your password was changed. Sign in with the new one.',
  revoked: 'Your session has ended: you signed out elsewhere, or your account was removed.',
};
