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
    ...(dialect === sqliteDialect ? [] : FOR_POSTGRES),
  ];
}
