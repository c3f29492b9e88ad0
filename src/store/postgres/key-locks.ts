import sql, { raw } from 'sql-template-tag';
import type { KeyLocks } from '../driver.ts';
import { equalsInput } from '../lookups.ts';

/** This is usually long enough for another batch with the same key to commit. */
const BATCH_WAIT_MS = 25;

/**
 * A row that is not yet committed cannot be selected, so the only way to find it is to insert the same key. Each insert
 * is undone at once, and waits for a millisecond at most. Advisory locks would show such keys without a wait, but a
 * transaction with thousands of keys would fill the server's lock table. A DO block has no parameters and no result, so
 * both pass through settings that last for the transaction.
 */
const TRY_EACH_KEY = raw(`do $$
  declare
    list json;
    wanted json;
    place int;
    places int[] := '{}';
  begin
    perform set_config('lock_timeout', '1ms', true);
    for list in select json_array_elements(current_setting('reprise.keys')::json) loop
      place := -1;
      begin
        for wanted in select json_array_elements(list) loop
          place := place + 1;
          begin
            insert into reprise_keys (queue, name, job_id, held_until, sweep_at)
            values (wanted ->> 0, wanted ->> 1, 0, 0, 0) on conflict do nothing;
            raise exception 'undo';
          exception when raise_exception then null;
          end;
        end loop;
        place := -1;
      exception when lock_not_available then null;
      end;
      places := places || place;
    end loop;
    perform set_config('reprise.keys', places::text, true);
  end $$`);

/** How writes on PostgreSQL avoid the keys that callers' open transactions have locked. */
export const keyLocks: KeyLocks = {
  unlockedInInput: sql`k.ctid = any(array(
    select d.ctid from input join reprise_keys d on ${equalsInput('d.queue', 'queue')} and ${equalsInput('d.name', 'name')}
    for update of d skip locked))`,

  withoutWaiting: (statements) => [
    { sql: raw(`select set_config('lock_timeout', '${BATCH_WAIT_MS}ms', true)`) },
    ...statements,
    // Null restores the default.
    { sql: sql`select set_config('lock_timeout', null, true)` },
  ],

  findLocked(lists) {
    const pairs = lists.map((keys) => keys.map(({ queue, name }) => [queue, name]));
    return [
      { sql: sql`select set_config('reprise.keys', ${JSON.stringify(pairs)}, true) is null` },
      { sql: TRY_EACH_KEY },
      { sql: sql`select unnest(current_setting('reprise.keys')::int[]) as index` },
    ];
  },
};
