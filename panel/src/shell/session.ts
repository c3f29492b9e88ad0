import { type UseQueryResult, useQuery } from '@tanstack/react-query';
import { createContext, use } from 'react';
import type { SessionEnd } from '../../../src/core/access/accounts.ts';
import { hasRole, type Role } from '../../../src/core/access/role.ts';
import { ApiError, call } from '../api/client.ts';
import type { Reply } from '../api/endpoints.ts';
import { queryClient, SESSION_KEY } from '../api/query-client.ts';

export type Caller = Reply<'GET /session'> & { readonly redacted_queues?: readonly string[] };

/**
 * The signed-in user. If there is none, `accounts` says whether Reprise signs users in (otherwise the host app does),
 * and `ended` says why the last session ended.
 */
export type Session = { caller: Caller } | NoSession;

export interface NoSession {
  caller: null;
  accounts: boolean;
  ended?: SessionEnd;
  /** Where single sign-on starts, if it is set up. */
  signOnUrl?: string;
  passwords?: boolean;
}

export const CallerContext = createContext<Caller | null>(null);

/** How soon an open panel learns of a new role, or of the end of its session. */
const POLL_MS = 5000;

/** The session, which is read again for as long as somebody is signed in. */
export function useSession(): UseQueryResult<Session> {
  return useQuery({
    queryKey: SESSION_KEY,
    queryFn: ({ signal }) => followSession(signal),
    refetchInterval: ({ state }) => Boolean(state.data?.caller) && POLL_MS,
  });
}

async function followSession(signal: AbortSignal): Promise<Session> {
  const before = queryClient.getQueryData<Session>(SESSION_KEY);
  let session = await readSession(signal);
  // The request may have used the old cookie, if this browser has just changed the password. So it is sent once more.
  if (before?.caller && !session.caller) session = await readSession(signal);
  if (!before) return session;
  if (accessOf(before.caller) !== accessOf(session.caller)) forgetReplies();
  if (session.caller) return session;
  return { ...session, ended: session.ended ?? (before.caller ? 'revoked' : before.ended) };
}

async function readSession(signal?: AbortSignal): Promise<Session> {
  try {
    return { caller: await call('GET /session', { signal }) };
  } catch (error) {
    if (!(error instanceof ApiError) || error.status !== 401) throw error;
    const { accounts = false, ended, sign_on_url: signOnUrl, passwords } = error.details;
    return { caller: null, accounts, ended, signOnUrl, passwords };
  }
}

/** Returns a key that changes with the user, the role or the scope. Cached replies are dropped when it does. */
function accessOf(caller: Caller | null): string {
  return caller ? JSON.stringify([caller.role, caller.name, caller.queues, caller.group]) : '';
}

/** Changes who is signed in, and drops all cached replies. */
export function setSession(session: Session): void {
  void queryClient.cancelQueries({ queryKey: SESSION_KEY });
  queryClient.setQueryData(SESSION_KEY, session);
  forgetReplies();
}

/** Signs out. The refusal of the next request says which ways of signing in there are. */
export async function signOut(): Promise<Session> {
  await call('DELETE /session');
  return { ...(await readSession().catch(() => ({ accounts: true }))), caller: null, ended: undefined } as NoSession;
}

function forgetReplies(): void {
  queryClient.removeQueries({ queryKey: ['read'] });
}

export function useCaller(): Caller {
  const caller = use(CallerContext);
  if (!caller) throw new Error('Nobody is signed in');
  return caller;
}

/** Whether the user has at least this role. It is used only to hide controls, because the API enforces the roles. */
export function useCan(role: Role): boolean {
  return hasRole(useCaller().role, role);
}

/** Whether this queue hides fields from the user. With no queue, whether any does. */
export function useIsRedacted(queue: string | undefined): boolean {
  return useCaller().redacted_queues?.some((name) => !queue || name === queue) ?? false;
}
