import { KeyRound, Plus } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { Role } from '../../../../src/core/access/role.ts';
import { call } from '../../api/client.ts';
import type { Item, Reply } from '../../api/endpoints.ts';
import { useRead } from '../../api/use-read.ts';
import { Badge } from '../../ui/badge.tsx';
import { Button } from '../../ui/button.tsx';
import { CodeBlock } from '../../ui/code-block.tsx';
import { CopyButton } from '../../ui/copy-button.tsx';
import { ActionDialog, Dialog } from '../../ui/dialog.tsx';
import { Field, SelectField } from '../../ui/field.tsx';
import { Notice } from '../../ui/notice.tsx';
import { Card } from '../../ui/page.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { Table } from '../../ui/table.tsx';
import { Time, useNow } from '../../ui/time.tsx';
import { toast } from '../../ui/toasts.tsx';
import { accountColumns } from './account-columns.tsx';
import { RoleField } from './role-field.tsx';
import { readScope, ScopeFields } from './scope-fields.tsx';

type Token = Item<'GET /admin/tokens'>;

const COLUMNS = accountColumns<Token>(['Last used', (token) => token.last_used_at], (token) => (
  <>
    <Expiry at={token.expires_at} />
    <RevokeButton token={token} />
  </>
));

const LIFETIMES = [1, 7, 30, 90, 365];

function Expiry({ at }: { at: string | null }): ReactNode {
  const now = useNow();
  if (at === null) return <span className="muted">Does not expire</span>;
  if (Date.parse(at) <= now) return <Badge tone="danger">Expired</Badge>;
  return (
    <span>
      Expires <Time at={at} />
    </span>
  );
}

export function TokensCard(): ReactNode {
  const [adding, setAdding] = useState(false);
  const [made, setMade] = useState<Reply<'POST /admin/tokens'>>();
  return (
    <Card
      flush
      title="API tokens"
      actions={
        <Button icon={Plus} onClick={() => setAdding(true)}>
          New token
        </Button>
      }
    >
      <Loaded query={useRead('GET /admin/tokens')}>
        {({ items }) => (
          <Table
            label="API tokens"
            columns={COLUMNS}
            rows={items}
            rowKey={({ id }) => id}
            empty={
              <Empty title="No API tokens" icon={KeyRound}>
                Give each program its own, with the least role that it needs.
              </Empty>
            }
          />
        )}
      </Loaded>
      {adding && (
        <ActionDialog
          title="New API token"
          submit="Create token"
          act={({ name = '', role, lifetime, ...scope }) =>
            call('POST /admin/tokens', {
              input: { name: name.trim(), role: role as Role, ...readScope(scope), expires_in: lifetime || undefined },
            })
          }
          onDone={setMade}
          onClose={() => setAdding(false)}
        >
          <Field label="Name" name="name" hint="What will use it." maxLength={100} autoComplete="off" required />
          <RoleField initial="producer" />
          <ScopeFields />
          <SelectField label="Expires" name="lifetime">
            <option value="">Never</option>
            {LIFETIMES.map((days) => (
              <option key={days} value={`${days}d`}>
                {days === 1 ? 'In 1 day' : `In ${days} days`}
              </option>
            ))}
          </SelectField>
        </ActionDialog>
      )}
      {made && (
        <Dialog title={`The token for ${made.name}`} onClose={() => setMade(undefined)}>
          <Notice tone="warning">Copy it now. It is shown only this once.</Notice>
          <CodeBlock label="Token">{made.token}</CodeBlock>
          <div className="row">
            <p className="grow muted small">
              Send it as <code>Authorization: Bearer TOKEN</code>.
            </p>
            <CopyButton text={made.token} what="token" />
          </div>
        </Dialog>
      )}
    </Card>
  );
}

function RevokeButton({ token: { id, name } }: { token: Token }): ReactNode {
  const [asking, setAsking] = useState(false);
  return (
    <>
      <Button small onClick={() => setAsking(true)}>
        Revoke
      </Button>
      {asking && (
        <ActionDialog
          danger
          title={`Revoke ${name}?`}
          submit="Revoke token"
          act={() => call('DELETE /admin/tokens/{id}', { id })}
          onDone={() => toast(`Revoked ${name}.`)}
          onClose={() => setAsking(false)}
        >
          <p>Whatever uses it will be refused. This cannot be undone.</p>
        </ActionDialog>
      )}
    </>
  );
}
