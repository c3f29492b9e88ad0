import type { ReactNode } from 'react';
import type { Role } from '../../../../src/core/access/role.ts';
import { describeScope, scopeOf } from '../../../../src/core/access/scope.ts';
import { Badge } from '../../ui/badge.tsx';
import { sentenceCase } from '../../ui/format.ts';
import { actionsColumn, type Column } from '../../ui/table.tsx';
import { Time } from '../../ui/time.tsx';
import type { ShownScope } from './scope-fields.tsx';

/** The columns that the tables of users and tokens share, so that the two tables line up. */
export function accountColumns<Account extends ShownScope & { name: string; role: Role; created_at: string }>(
  [lastUseName, lastUse]: readonly [string, (account: Account) => string | null],
  actions: (account: Account) => ReactNode,
): Column<Account>[] {
  return [
    { name: 'Name', wide: true, cell: ({ name }) => <b>{name}</b> },
    {
      name: 'Role',
      width: 110,
      cell: ({ role }) => <Badge tone={role === 'admin' ? 'accent' : 'neutral'}>{sentenceCase(role)}</Badge>,
    },
    { name: 'Scope', cell: (account) => describeScope(scopeOf(account)) },
    { name: 'Added', width: 110, cell: ({ created_at }) => <Time at={created_at} /> },
    {
      name: lastUseName,
      width: 110,
      cell(account) {
        const at = lastUse(account);
        return at === null ? <span className="muted">Never</span> : <Time at={at} />;
      },
    },
    actionsColumn(300, (account) => <div className="row">{actions(account)}</div>),
  ];
}
