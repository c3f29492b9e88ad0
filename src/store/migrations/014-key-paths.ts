import type { Dialect } from '../driver.ts';

export function keyPaths({ integer, clustered }: Dialect): string[] {
  return [
    // Each list of search keys that a queue's entries were indexed with. Those entries have ids below below_id.
    `create table reprise_key_paths (
      queue text not null,
      digest integer not null,
      paths text not null,
      below_id ${integer} not null,
      primary key (queue, digest)
    ) ${clustered}`,
    // Nothing says which keys the existing entries were indexed with.
    `insert into reprise_key_paths (queue, digest, paths, below_id)
      select queue, 0, '', max(id) + 1 from reprise_entries group by queue`,
  ];
}
