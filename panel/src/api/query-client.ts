import { MutationCache, QueryCache, QueryClient } from '@tanstack/react-query';
import { createSignal } from '../ui/signal.ts';
import { ApiError } from './client.ts';

export const SESSION_KEY = ['session'];

/**
 * A session can end, or a user's role can change, at any time. So the session is read again when the API refuses
 * access.
 */
function recheckSession(error: Error): void {
  if (error instanceof ApiError && (error.status === 401 || error.status === 403))
    void queryClient.invalidateQueries({ queryKey: SESSION_KEY });
}

export const queryClient: QueryClient = new QueryClient({
  queryCache: new QueryCache({
    onError: (error, query) => query.queryKey[0] !== SESSION_KEY[0] && recheckSession(error),
  }),
  mutationCache: new MutationCache({ onError: recheckSession }),
  // Requests are sent even if the browser reports that it is offline. It may still reach a local server, and an action
  // must never be queued and sent later.
  defaultOptions: { queries: { retry: false, networkMode: 'always' }, mutations: { networkMode: 'always' } },
});

/** Counts the refreshes that the user caused. After each one, even a frozen list shows the latest data. */
export const refreshes = createSignal(0);

/** Reloads all the data on the page. With `inPlace`, the rows of a frozen list keep their positions. */
export async function refreshAll({ inPlace = false } = {}): Promise<void> {
  await queryClient.invalidateQueries({ queryKey: ['read'] });
  if (!inPlace) refreshes.set(refreshes.get() + 1);
}
