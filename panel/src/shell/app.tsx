import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { SESSION_KEY } from '../api/query-client.ts';
import { matchPath, usePlace } from '../routing/location.ts';
import { ErrorState, Loading } from '../ui/states.tsx';
import { Toasts } from '../ui/toasts.tsx';
import { CallerContext, readSession } from './session.ts';
import { Shell } from './shell.tsx';
import { Doorway, SetUp, SignedOut, SignIn } from './sign-in.tsx';

/** The panel for whoever is signed in, or the way in. The URL stays as it is, so a link survives signing in. */
export function App(): ReactNode {
  const { data: session, error, refetch } = useQuery({ queryKey: SESSION_KEY, queryFn: readSession });
  const setupCode = matchPath('/setup/:id', usePlace().path);

  if (!session) {
    return <Doorway title="Reprise">{error ? <ErrorState error={error} onRetry={refetch} /> : <Loading />}</Doorway>;
  }
  if (session.caller === null) {
    if (!session.accounts) return <SignedOut onRetry={refetch} />;
    return setupCode === null ? <SignIn /> : <SetUp code={setupCode} />;
  }
  return (
    <CallerContext value={session.caller}>
      <Shell />
      <Toasts />
    </CallerContext>
  );
}
