import './sign-in.css';
import { useMutation } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { SESSION_ENDINGS } from '../../../src/core/access/session-endings.ts';
import { SIGN_ON_FAILURES } from '../../../src/core/access/sign-on-failures.ts';
import { call } from '../api/client.ts';
import { matchPath, navigate, queryString, usePlace } from '../routing/location.ts';
import { Button } from '../ui/button.tsx';
import { Field, NewPasswordFields, onSubmitValues, type Values } from '../ui/field.tsx';
import { Notice } from '../ui/notice.tsx';
import logo from './logo.svg';
import { type Caller, type NoSession, setSession } from './session.ts';

/** The layout of the screens that are shown before a user is signed in. */
export function Doorway({ title, children }: { title: string; children: ReactNode }): ReactNode {
  return (
    <main className="doorway">
      <div className="card stack">
        <img src={logo} alt="" width={36} height={36} />
        <h1>{title}</h1>
        {children}
      </div>
    </main>
  );
}

interface EntryFormProps {
  submit: string;
  enter: (values: Values) => Promise<Caller>;
  children: ReactNode;
}

function EntryForm({ submit, enter, children }: EntryFormProps): ReactNode {
  const { mutate, error, isPending } = useMutation({
    mutationFn: enter,
    onSuccess: (caller) => setSession({ caller }),
  });
  return (
    <form className="stack" onSubmit={onSubmitValues(mutate)}>
      <Field label="Name" name="name" autoComplete="username" autoCapitalize="none" required autoFocus />
      {children}
      {error && <Notice tone="danger">{error.message}</Notice>}
      <Button type="submit" variant="primary" busy={isPending}>
        {submit}
      </Button>
    </form>
  );
}

export function SignIn({ ended, signOnUrl, passwords = true }: NoSession): ReactNode {
  const failed = matchPath('/sign-on/:id', usePlace().path);
  const failure = Object.entries(SIGN_ON_FAILURES).find(([name]) => name === failed)?.[1];
  const signOn = (): void => location.assign(signOnUrl + queryString({ page: failure ? '' : location.hash.slice(1) }));
  return (
    <Doorway title="Sign in to Reprise">
      {ended && !failure && <Notice tone="warning">{SESSION_ENDINGS[ended]}</Notice>}
      {failure && <Notice tone="danger">{failure}</Notice>}
      {signOnUrl && (
        <Button variant="primary" onClick={signOn}>
          Use single sign-on
        </Button>
      )}
      {passwords && <PasswordSignIn />}
    </Doorway>
  );
}

function PasswordSignIn(): ReactNode {
  return (
    <>
      <EntryForm
        submit="Sign in"
        enter={({ name = '', password = '' }) => call('POST /session', { input: { name, password } })}
      >
        <Field label="Password" name="password" type="password" autoComplete="current-password" required />
      </EntryForm>
      <p className="muted small">
        First time here? Ask an admin for an account. To make the first admin, open the set-up link if the server
        printed one, or run <code>reprise users add NAME --role admin</code>.
      </p>
    </>
  );
}

export function SetUp({ code }: { code: string }): ReactNode {
  async function setUp({ name = '', password = '' }: Values): Promise<Caller> {
    const caller = await call('POST /setup', { input: { code, name: name.trim(), password } });
    navigate('#/', { replace: true });
    return caller;
  }
  return (
    <Doorway title="Set up Reprise">
      <p className="muted">Make the first account. It is an admin, and can add the others.</p>
      <EntryForm submit="Create account" enter={setUp}>
        <NewPasswordFields label="Password" />
      </EntryForm>
      <p className="muted small">
        Already set up? <a href="#/">Sign in</a>
      </p>
    </Doorway>
  );
}

/** For a panel mounted with `authorize`, which has no accounts of its own. */
export function SignedOut({ onRetry }: { onRetry: () => void }): ReactNode {
  return (
    <Doorway title="You are signed out">
      <p className="muted">Sign in to the app that hosts Reprise, as a user who may use it, then come back here.</p>
      <Button variant="primary" onClick={() => onRetry()}>
        Try again
      </Button>
    </Doorway>
  );
}
