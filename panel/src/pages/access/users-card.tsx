import { Plus, Users } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { Role } from '../../../../src/core/access/role.ts';
import { call } from '../../api/client.ts';
import type { Item } from '../../api/endpoints.ts';
import { queryClient, SESSION_KEY } from '../../api/query-client.ts';
import { useRead } from '../../api/use-read.ts';
import { useCaller } from '../../shell/session.ts';
import { Button } from '../../ui/button.tsx';
import { ActionDialog } from '../../ui/dialog.tsx';
import { Field, NewPasswordFields } from '../../ui/field.tsx';
import { Notice } from '../../ui/notice.tsx';
import { Card } from '../../ui/page.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { Table } from '../../ui/table.tsx';
import { toast } from '../../ui/toasts.tsx';
import { accountColumns } from './account-columns.tsx';
import { RoleField } from './role-field.tsx';
import { readScope, ScopeFields } from './scope-fields.tsx';

type User = Item<'GET /admin/users'>;

const COLUMNS = accountColumns<User>(['Last sign-in', (user) => user.last_sign_in_at], (user) => (
  <UserActions user={user} />
));

export function UsersCard(): ReactNode {
  const [adding, setAdding] = useState(false);
  return (
    <Card
      flush
      title="Users"
      actions={
        <Button icon={Plus} onClick={() => setAdding(true)}>
          Add user
        </Button>
      }
    >
      <Loaded query={useRead('GET /admin/users')}>
        {({ items }) => (
          <Table
            label="Users"
            columns={COLUMNS}
            rows={items}
            rowKey={({ id }) => id}
            empty={<Empty title="No users" icon={Users} />}
          />
        )}
      </Loaded>
      {adding && (
        <ActionDialog
          title="Add a user"
          submit="Add user"
          act={({ name = '', password = '', role, ...scope }) =>
            call('POST /admin/users', {
              input: { name: name.trim(), password, role: role as Role, ...readScope(scope) },
            })
          }
          onDone={({ name }) => toast(`${name} can now sign in.`)}
          onClose={() => setAdding(false)}
        >
          <Field label="Name" name="name" maxLength={100} autoComplete="off" autoCapitalize="none" required />
          <RoleField initial="viewer" />
          <ScopeFields />
          <NewPasswordFields label="Password" />
        </ActionDialog>
      )}
    </Card>
  );
}

function UserActions({ user }: { user: User }): ReactNode {
  const { id, name, role } = user;
  const [open, setOpen] = useState<'role' | 'password' | 'remove'>();
  const caller = useCaller();
  const isSelf = caller.kind === 'user' && caller.name === name;
  const onClose = (): void => setOpen(undefined);
  function done(message: string): void {
    toast(message);
    if (isSelf) void queryClient.invalidateQueries({ queryKey: SESSION_KEY });
  }
  return (
    <>
      <Button small onClick={() => setOpen('role')}>
        Change role
      </Button>
      <Button small onClick={() => setOpen('password')}>
        Set password
      </Button>
      <Button small onClick={() => setOpen('remove')}>
        Remove
      </Button>
      {open === 'role' && (
        <ActionDialog
          title={`Change the role and scope of ${name}`}
          submit="Change role"
          act={({ role, ...scope }) => {
            const { queues = null, group = null } = readScope(scope);
            return call('PATCH /admin/users/{id}', { id, input: { role: role as Role, queues, group } });
          }}
          onDone={({ role }) => done(`${name} now has the role ${role}.`)}
          onClose={onClose}
        >
          <RoleField initial={role} />
          <ScopeFields initial={user} />
          {isSelf && (
            <Notice tone="warning">
              This is you. With any other role, or with a scope, you can no longer manage users.
            </Notice>
          )}
        </ActionDialog>
      )}
      {open === 'password' && (
        <ActionDialog
          title={`Set a password for ${name}`}
          submit="Set password"
          act={({ password }) => call('PATCH /admin/users/{id}', { id, input: { password } })}
          onDone={() => done(`${name} has a new password.`)}
          onClose={onClose}
        >
          <p>{isSelf ? 'This signs you out everywhere, here too.' : 'This signs them out everywhere.'}</p>
          <NewPasswordFields label="New password" />
        </ActionDialog>
      )}
      {open === 'remove' && (
        <ActionDialog
          danger
          title={`Remove ${name}?`}
          submit="Remove user"
          act={() => call('DELETE /admin/users/{id}', { id })}
          onDone={() => done(`Removed ${name}.`)}
          onClose={onClose}
        >
          <p>{isSelf ? 'You are' : 'They are'} signed out at once. The audit records stay.</p>
        </ActionDialog>
      )}
    </>
  );
}
