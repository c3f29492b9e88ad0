import { MutationCache, QueryCache, QueryClient } from '@tanstack/react-query';
import { createSignal } from '../ui/signal.ts';
import { ApiError } from './client.ts';

export const SESSION_KEY = ['session'];

/** A session can end, and a role change, at any time. */
function recheckSession(error: Error): void {
  if (error instanceof ApiError && (error.status === 401 || error.status === 403))
    void queryClient.invalidateQueries({ queryKey: SESSION_KEY });
}

export const queryClient: QueryClient = new QueryClient({
  queryCache: new QueryCache({
    onError: (error, query) => query.queryKey[0] !== SESSION_KEY[0] && recheckSession(error),
  }),
  mutationCache: new MutationCache({ onError: recheckSession }),
  // A browser that thinks it is offline can still reach a local server, and an action must never wait to go out later.
  defaultOptions: { queries: { retry: false, networkMode: 'always' }, mutations: { networkMode: 'always' } },
});

/** Counts the refreshes that the user caused, after which even a list that is held steady shows what is there now. */
export const refreshes = createSignal(0);

/** Reads again everything that is on show. With `inPlace`, rows that are held steady stay where they are. */
export async function refreshAll({ inPlace = false } = {}): Promise<void> {
  await queryClient.invalidateQueries({ queryKey: ['read'] });
  if (!inPlace) refreshes.set(refreshes.get() + 1);
}
