import { type ReactNode, useEffect, useRef } from 'react';
import { matchPath, usePlace } from '../routing/location.ts';
import { ErrorState, Loading } from '../ui/states.tsx';
import { Toasts, toast } from '../ui/toasts.tsx';
import { type Caller, CallerContext, useSession } from './session.ts';
import { Shell } from './shell.tsx';
import { Doorway, SetUp, SignedOut, SignIn } from './sign-in.tsx';

/** The panel for whoever is signed in, or the way in. The URL stays as it is, so a link survives signing in. */
export function App(): ReactNode {
  const { data: session, error, refetch } = useSession();
  const setupCode = matchPath('/setup/:id', usePlace().path);

  if (!session) {
    return <Doorway title="Reprise">{error ? <ErrorState error={error} onRetry={refetch} /> : <Loading />}</Doorway>;
  }
  if (session.caller === null) {
    if (!session.accounts) return <SignedOut onRetry={refetch} />;
    return setupCode === null ? <SignIn ended={session.ended} /> : <SetUp code={setupCode} />;
  }
  return <SignedIn key={session.caller.name} caller={session.caller} />;
}

function SignedIn({ caller }: { caller: Caller }): ReactNode {
  const { role } = caller;
  const toldRole = useRef(role);
  useEffect(() => {
    if (role !== toldRole.current) toast(`Your role has changed from ${toldRole.current} to ${role}.`);
    toldRole.current = role;
  }, [role]);
  return (
    <CallerContext value={caller}>
      {/* A new role starts the page afresh, so that nothing stays on show that only the old one could read. */}
      <Shell key={role} />
      <Toasts />
    </CallerContext>
  );
}
