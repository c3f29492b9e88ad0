import type { Dialect } from '../driver.ts';
import { sqliteDialect } from '../sqlite/sqlite-dialect.ts';

const FOR_SQLITE = ['update', 'delete'].map(
  (change) => `create trigger reprise_audit_blocks_no_${change} before ${change} on reprise_audit_blocks
    BEGIN select raise(abort, 'The audit log is append-only'); END`,
);

const FOR_POSTGRES = [
  `create trigger append_only before update or delete or truncate on reprise_audit_blocks
    for each statement execute function reprise_refuse_change()`,
  // Until they are vacuumed, a lookup walks past the keys that were merged or removed.
  'alter table reprise_search_hashes set (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 50000)',
  // Nearly every row soon gets a second version, which would otherwise split every page.
  ...['live', 'entries'].map((table) => `alter index if exists reprise_${table}_pkey set (fillfactor = 45)`),
  // The default method takes several times as long to compress a large value as to store it.
  `do $$ begin
    alter table reprise_jobs alter payload set compression lz4;
    alter table reprise_successes alter ids set compression lz4;
    alter table reprise_bulk_chunks alter items set compression lz4;
  exception when feature_not_supported then null;
  end $$`,
];

export function compactIndexes(dialect: Dialect): string[] {
  const { integer, clustered } = dialect;
  return [
    // The jobs that a bulk action took. members has a bit for each of the 48 ids from block * 48.
    `create table reprise_audit_blocks (
      block ${integer} not null,
      audit_id ${integer} not null,
      members ${integer} not null,
      primary key (block, audit_id, members)
    ) ${clustered}`,
    ...(dialect === sqliteDialect ? FOR_SQLITE : FOR_POSTGRES),
  ];
}
