import { createContext, use } from 'react';
import { hasRole, type Role } from '../../../src/core/role.ts';
import { ApiError, call } from '../api/client.ts';
import type { Reply } from '../api/endpoints.ts';
import { queryClient, SESSION_KEY } from '../api/query-client.ts';

export type Caller = Reply<'GET /session'>;

/** Who is signed in; or, if nobody is, whether Reprise signs users in rather than the app that hosts it. */
export type Session = { caller: Caller } | { caller: null; accounts: boolean };

export const CallerContext = createContext<Caller | null>(null);

export async function readSession(): Promise<Session> {
  try {
    return { caller: await call('GET /session') };
  } catch (error) {
    if (!(error instanceof ApiError) || error.status !== 401) throw error;
    return { caller: null, accounts: error.details.accounts === true };
  }
}

/** Changes who is signed in, and forgets all that was read before. */
export function setSession(session: Session): void {
  queryClient.setQueryData(SESSION_KEY, session);
  queryClient.removeQueries({ queryKey: ['read'] });
}

export function useCaller(): Caller {
  const caller = use(CallerContext);
  if (!caller) throw new Error('Nobody is signed in');
  return caller;
}

/** Whether the user may do what this role may. The API decides: this only hides what it would refuse. */
export function useCan(role: Role): boolean {
  return hasRole(useCaller().role, role);
}
