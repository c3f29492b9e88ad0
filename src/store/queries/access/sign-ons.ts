import sql from 'sql-template-tag';
import type { Statement } from '../../statement.ts';
import type { Store } from '../../store.ts';

/** The session of someone who came in by single sign-on. */
export interface SignOnRow {
  readonly issuer: string;
  readonly name: string;
  /** The conditions of the role mappings that their claims met, as a JSON list. */
  readonly conditions: string;
  readonly expiresAt: number;
}

export async function readSignOn(store: Store, hash: string): Promise<SignOnRow | undefined> {
  const [row] = await store.rows<SignOnRow>({
    sql: sql`select issuer, name, conditions, expires_at as "expiresAt" from reprise_sign_ons where hash = ${hash}`,
  });
  return row;
}

/** A `Conflict` if the login with this state has opened a session already. */
export function insertSignOnStatement(hash: string, stateHash: string, row: SignOnRow): Statement {
  return {
    mustMatch: true,
    sql: sql`
      insert into reprise_sign_ons (hash, state_hash, issuer, name, conditions, expires_at)
      values (${hash}, ${stateHash}, ${row.issuer}, ${row.name}, ${row.conditions}, ${row.expiresAt}) on conflict do nothing`,
  };
}

export function deleteSignOnStatement(hash: string): Statement {
  return { sql: sql`delete from reprise_sign_ons where hash = ${hash}` };
}

export function deleteExpiredSignOnsStatement(expiredBy: number): Statement {
  return { sql: sql`delete from reprise_sign_ons where expires_at <= ${expiredBy}` };
}
