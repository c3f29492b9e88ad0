import { KeyRound, LogOut, Monitor, Moon, Sun } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { hasRole } from '../../../src/core/access/role.ts';
import { call } from '../api/client.ts';
import { useAction } from '../api/use-action.ts';
import { pagesFor } from '../pages/pages-for.ts';
import { usePlace } from '../routing/location.ts';
import { Button } from '../ui/button.tsx';
import { ActionDialog } from '../ui/dialog.tsx';
import { Field, NewPasswordFields } from '../ui/field.tsx';
import { Segmented } from '../ui/segmented.tsx';
import { toast } from '../ui/toasts.tsx';
import logo from './logo.svg';
import { setSession, signOut, useCaller } from './session.ts';
import { setTheme, useTheme } from './theme.ts';

const THEMES = [
  { value: 'system', label: 'System theme', icon: Monitor },
  { value: 'light', label: 'Light theme', icon: Sun },
  { value: 'dark', label: 'Dark theme', icon: Moon },
] as const;

export function Brand(): ReactNode {
  return (
    <span className="brand">
      <img src={logo} alt="" width={24} height={24} />
      Reprise
    </span>
  );
}

export function SideMenu({ onChoose, children }: { onChoose?: () => void; children?: ReactNode }): ReactNode {
  const caller = useCaller();
  const { path } = usePlace();
  const listed = pagesFor(caller).flatMap(({ path, menu, role = 'viewer' }) =>
    menu && hasRole(caller.role, role) ? { path, menu } : [],
  );
  const current = listed.find((page) => `${path}/`.startsWith(`${page.path}/`))?.path ?? '/';
  return (
    <div className="side-menu">
      <Brand />
      <nav aria-label="Pages">
        {listed.map(({ path, menu: [label, Icon] }) => (
          <a key={path} href={`#${path}`} aria-current={path === current ? 'page' : undefined} onClick={onChoose}>
            <Icon />
            {label}
          </a>
        ))}
      </nav>
      {children}
      <Segmented label="Theme" options={THEMES} value={useTheme()} onChange={setTheme} />
      <Account />
    </div>
  );
}

function Account(): ReactNode {
  const { kind, name, role } = useCaller();
  const [changing, setChanging] = useState(false);
  const leave = useAction(signOut, { onDone: setSession });
  return (
    <div className="account">
      <div className="grow">
        <div className="truncate strong" title={name}>
          {name}
        </div>
        <div className="muted small">{role}</div>
      </div>
      {kind === 'user' && (
        <Button variant="ghost" icon={KeyRound} aria-label="Change password" onClick={() => setChanging(true)} />
      )}
      {(kind === 'user' || kind === 'sso') && (
        <Button variant="ghost" icon={LogOut} aria-label="Sign out" onClick={() => leave.mutate()} />
      )}
      {changing && (
        <ActionDialog
          title="Change your password"
          submit="Change password"
          act={({ current = '', password = '' }) =>
            call('POST /password', { input: { current_password: current, new_password: password } })
          }
          onDone={() => toast('Your password is changed, and your other sessions have ended.')}
          onClose={() => setChanging(false)}
        >
          <Field label="Current password" name="current" type="password" autoComplete="current-password" required />
          <NewPasswordFields label="New password" />
        </ActionDialog>
      )}
    </div>
  );
}
