import sql from 'sql-template-tag';
import { unlessConflict } from '../../retry-on-conflict.ts';
import type { Statement } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { LOCK_USERS } from './users.ts';

/** The one code that can set up the first admin. */
interface SetupCode {
  readonly hash: string;
  readonly expiresAt: number;
}

/** Deletes the setup code. It belongs in every transaction that creates a user. */
export const DELETE_SETUP_CODE: Statement = { sql: sql`delete from reprise_settings where name = 'setup_code'` };

/** Replaces the code. Returns false, and stores nothing, if there is a user. */
export function writeSetupCode(store: Store, code: SetupCode): Promise<boolean> {
  const insert = sql`
    insert into reprise_settings (name, value) select 'setup_code', ${JSON.stringify(code)}
    where not exists (select 1 from reprise_users)`;
  return unlessConflict(store.write([LOCK_USERS, DELETE_SETUP_CODE, { mustMatch: true, sql: insert }]));
}

export async function readSetupCode(store: Store): Promise<SetupCode | null> {
  const [row] = await store.rows<{ value: string }>({
    sql: sql`select value from reprise_settings where name = 'setup_code'`,
  });
  return JSON.parse(row?.value ?? 'null');
}

/** A `Conflict` if the code has been used or replaced. */
export function useSetupCodeStatement(code: SetupCode): Statement {
  return { mustMatch: true, sql: sql`${DELETE_SETUP_CODE.sql} and value = ${JSON.stringify(code)}` };
}
