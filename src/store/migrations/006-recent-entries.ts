import type { Dialect } from '../driver.ts';
import { sqliteDialect } from '../sqlite/sqlite-dialect.ts';

/**
 * From this version on, the last day's entries are counted in rollups. This adds the existing entries to those counts.
 */
export function recentEntries(dialect: Dialect): string[] {
  const queue = dialect === sqliteDialect ? 'json_quote(queue)' : 'cast(to_json(queue) as text)';
  return [
    `insert into reprise_activity (id, lines)
      select -min(id), '[{"kind":"entries","name":"","queue":' || ${queue} || ',"minute":' || minute
        || ',"figures":{"count":' || count(*) || '}}]'
      from (
        select id, queue, cast(first_failed_at - first_failed_at % 60000 as ${dialect.integer}) as minute from reprise_entries
        where first_failed_at >= (select max(first_failed_at) from reprise_entries) - 86400000
      ) as recent group by queue, minute`,
  ];
}
