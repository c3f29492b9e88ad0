import sql, { join } from 'sql-template-tag';
import type { Statement } from '../../statement.ts';
import type { Store } from '../../store.ts';

interface Tries {
  readonly tries: number;
  readonly endsAt: number;
}

/** Counts one more try in a bucket. The time window starts at the first try, and later tries do not extend it. */
export async function countTry(store: Store, bucket: string, windowMs: number): Promise<Tries> {
  const now = store.now();
  const count: Statement<Tries> = {
    sql: sql`
      insert into reprise_password_tries as t (bucket, tries, ends_at) values (${bucket}, 1, ${now + windowMs})
      on conflict (bucket) do update set tries = t.tries + 1
      returning tries, ends_at as "endsAt"`,
  };
  const [, [row]] = await store.write([
    { sql: sql`delete from reprise_password_tries where ends_at <= ${now}` },
    count,
  ]);
  return row as Tries;
}

export function uncountTryStatement(bucket: string): Statement {
  return { sql: sql`update reprise_password_tries set tries = tries - 1 where bucket = ${bucket} and tries > 0` };
}

export function forgetTriesStatement(buckets: readonly string[]): Statement {
  return { sql: sql`delete from reprise_password_tries where bucket in (${join(buckets)})` };
}
