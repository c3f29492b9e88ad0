import type { CreatedToken, Token, User } from '../../../core/access/accounts.ts';
import { describeScope, scopeOf } from '../../../core/access/scope.ts';
import type { List } from '../../../core/list.ts';
import type { Wire } from '../../../http/wire.ts';
import { type Client, path } from '../../client/client.ts';
import type { CommonFlags } from '../../client/with-client.ts';
import { misuse } from '../../failure.ts';
import { type Column, listOf } from '../../terminal/layout.ts';
import { note, report } from '../../terminal/output.ts';
import { relative } from '../../terminal/phrases.ts';
import { readPassword } from '../../terminal/prompts.ts';

type Flags = CommonFlags & {
  readonly role?: string;
  readonly queues?: string[];
  readonly group?: string;
  readonly all?: boolean;
  readonly expiresIn?: string;
};

const COLUMNS: Column<Wire<User | Token>>[] = [
  { title: 'ID', cell: ({ id }) => id },
  { title: 'Name', cell: ({ name }) => name },
  { title: 'Role', cell: ({ role }) => role },
  { title: 'Scope', cell: (account) => describeScope(scopeOf(account)) },
  { title: 'Created', cell: ({ created_at }) => relative(created_at), optional: true },
];

/** `reprise users list` */
export async function listUsers(client: Client, flags: Flags): Promise<void> {
  const users = await client.get<List<User>>('/v1/admin/users');
  await report(flags, users, () => [
    listOf(users, { none: 'There are no users. Add one: reprise users add NAME --role admin' }, [
      ...COLUMNS,
      { title: 'Signed in', cell: (user) => relative(user.last_sign_in_at) ?? 'never' },
    ]),
  ]);
}

/** `reprise users add` */
export async function addUser(client: Client, flags: Flags, name: string): Promise<void> {
  const user = await client.post<User>('/v1/admin/users', {
    name,
    role: flags.role,
    ...scopeOf(flags),
    password: await readPassword(name, client.signal),
  });
  await report(flags, user, () => [`Added ${user.name}, with the role ${user.role}, at ${client.name}.`]);
}

/** `reprise users password` */
export async function setPassword(client: Client, flags: Flags, name: string): Promise<void> {
  // Look the user up first, so that a wrong name is reported before the password has been typed twice.
  const known = await client.get<User>(path`/v1/admin/users/${name}`);
  const user = await change(client, known.id, { password: await readPassword(known.name, client.signal) });
  await report(flags, user, () => [`${user.name} has a new password, and is signed out everywhere.`]);
}

/** `reprise users role` */
export async function setRole(client: Client, flags: Flags, name: string, role: string): Promise<void> {
  const user = await change(client, name, { role });
  await report(flags, user, () => [`${user.name} now has the role ${user.role}.`]);
}

/** `reprise users scope` */
export async function setScope(client: Client, flags: Flags, name: string): Promise<void> {
  const { queues = null, group = null, all } = flags;
  if (queues === null && group === null && !all)
    throw misuse('Give --queues or --group, or --all to remove the scope.');
  const user = await change(client, name, { queues, group });
  await report(flags, user, () => [`${user.name} now has the scope: ${describeScope(scopeOf(user))}.`]);
}

/** `reprise users remove` */
export async function removeUser(client: Client, flags: Flags, name: string): Promise<void> {
  const user = await client.call<User>('DELETE', path`/v1/admin/users/${name}`);
  await report(flags, user, () => [`Removed ${user.name}.`]);
}

function change(client: Client, name: string, changes: object): Promise<Wire<User>> {
  return client.call<User>('PATCH', path`/v1/admin/users/${name}`, { body: JSON.stringify(changes) });
}

/** `reprise tokens list` */
export async function listTokens(client: Client, flags: Flags): Promise<void> {
  const tokens = await client.get<List<Token>>('/v1/admin/tokens');
  await report(flags, tokens, () => [
    listOf(tokens, { none: 'There are no tokens. Make one: reprise tokens create NAME --role operator' }, [
      ...COLUMNS,
      { title: 'Used', cell: (token) => relative(token.last_used_at) ?? 'never' },
      { title: 'Expires', cell: expiryOf },
    ]),
  ]);
}

function expiryOf({ expires_at }: Wire<Token>): string {
  if (expires_at === null) return 'never';
  return `${Date.parse(expires_at) <= Date.now() ? 'expired ' : ''}${relative(expires_at)}`;
}

/** `reprise tokens create`. Only the token goes to standard output, for a script to capture. */
export async function createToken(client: Client, flags: Flags, name: string): Promise<void> {
  const created = await client.post<CreatedToken>('/v1/admin/tokens', {
    name,
    role: flags.role,
    ...scopeOf(flags),
    expires_in: flags.expiresIn,
  });
  if (!flags.json)
    note(
      `Made the token ${created.name}, with the role ${created.role}, at ${client.name}.\nIt is shown only this once:`,
    );
  await report(flags, created, () => [created.token]);
}

/** `reprise tokens revoke` */
export async function revokeToken(client: Client, flags: Flags, name: string): Promise<void> {
  // Refuse a token's secret here, because the name goes into a URL and proxies log URLs. A short value that starts with
  // "rpt_" is only a name.
  if (/rpt_[\w-]{20}/.test(name))
    throw misuse('That is a secret token, so it was not sent. Use the id from "reprise tokens list".');
  const token = await client.call<Token>('DELETE', path`/v1/admin/tokens/${name}`);
  await report(flags, token, () => [`Revoked ${token.name}.`]);
}
