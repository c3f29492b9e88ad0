import type { Dialect } from '../driver.ts';
import { sqliteDialect } from '../sqlite/sqlite-dialect.ts';

const FOR_POSTGRES = [
  // A sequence takes no lock that lasts, so an add inside a caller's transaction can use it.
  'create sequence reprise_order_positions',
  // A role that was granted only the tables can then use it too. It still needs its privilege on the schema.
  'grant usage on sequence reprise_order_positions to public',
];

export function placement(dialect: Dialect): string[] {
  // A job's live row and its entry have copies of these columns, for their indexes.
  // Of two jobs with the same order key, the one with the lower order_position runs first.
  const columns = ['group_name text', 'order_key text', `order_position ${dialect.integer}`];
  return [
    ...['reprise_jobs', 'reprise_live', 'reprise_entries'].flatMap((table) =>
      columns.map((column) => `alter table ${table} add column ${column}`),
    ),
    `insert into reprise_counters (name, next) values ('order', 0)`,

    // The first row of an order key in this index is its head. The lanes from 39 on hold the jobs behind a head.
    `create index reprise_live_order on reprise_live (queue, order_key, coalesce(group_name, ''), (lane >= 39), order_position, id)
      where order_key is not null`,
    `create index reprise_entries_order on reprise_entries (queue, order_key, coalesce(group_name, ''), order_position)
      where order_key is not null and status in ('pending', 'retrying')`,
    'alter table reprise_queues add column skips_dead_letters integer not null default 0',

    // The order keys of new jobs, as a JSON list, until they have been given a head.
    `create table reprise_order_arrivals (
      id ${dialect.integer} primary key,
      queue text not null,
      count integer not null,
      keys text not null
    )`,
    ...dialect.tuneForChurn('reprise_order_arrivals'),
    ...(dialect === sqliteDialect ? [] : FOR_POSTGRES),
  ];
}
