import { type ReactNode, useEffect, useRef } from 'react';
import { matchPath, navigate, usePlace } from '../routing/location.ts';
import { ErrorState, Loading } from '../ui/states.tsx';
import { Toasts, toast } from '../ui/toasts.tsx';
import { type Caller, CallerContext, useSession } from './session.ts';
import { Shell } from './shell.tsx';
import { Doorway, SetUp, SignedOut, SignIn } from './sign-in.tsx';

/**
 * Shows the panel if a user is signed in, and otherwise the sign-in screen. The URL is not changed, so a link still
 * works after signing in.
 */
export function App(): ReactNode {
  const { data: session, error, refetch } = useSession();
  const setupCode = matchPath('/setup/:id', usePlace().path);

  if (!session) {
    return <Doorway title="Reprise">{error ? <ErrorState error={error} onRetry={refetch} /> : <Loading />}</Doorway>;
  }
  if (session.caller === null) {
    if (!session.accounts) return <SignedOut onRetry={refetch} />;
    return setupCode === null ? <SignIn {...session} /> : <SetUp code={setupCode} />;
  }
  return <SignedIn key={session.caller.name} caller={session.caller} />;
}

function SignedIn({ caller }: { caller: Caller }): ReactNode {
  const { role } = caller;
  const { path } = usePlace();
  // Someone who goes back to a finished single sign-on is refused, but is still signed in.
  useEffect(() => {
    if (matchPath('/sign-on/:id', path) !== null) navigate('#/', { replace: true });
  }, [path]);
  const toldRole = useRef(role);
  useEffect(() => {
    if (role !== toldRole.current) toast(`Your role has changed from ${toldRole.current} to ${role}.`);
    toldRole.current = role;
  }, [role]);
  return (
    <CallerContext value={caller}>
      {/* A change of role mounts the page again, which removes any data that only the old role could read. */}
      <Shell key={role} />
      <Toasts />
    </CallerContext>
  );
}
