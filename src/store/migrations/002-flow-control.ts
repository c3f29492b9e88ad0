import type { Dialect } from '../driver.ts';

export function flowControl({ integer, clustered, churning }: Dialect): string[] {
  return [
    // holder is the claim that last passed, and probe the last that probed. breaker is JSON, or null when healthy.
    `create table reprise_gates (
      queue text primary key,
      version ${integer} not null default 0,
      holder ${integer} not null default 0,
      turn_at double precision not null default 0,
      is_open integer not null default 0,
      probe ${integer} not null default 0,
      breaker text
    ) ${clustered}`,
    'insert into reprise_gates (queue) select name from reprise_queues',

    `create table reprise_workers (
      id text primary key,
      host text not null,
      pid integer not null,
      queues text not null,
      started_at ${integer} not null,
      seen_at ${integer} not null
    )`,

    ...['reprise_live', 'reprise_tallies', 'reprise_gates', 'reprise_errors'].flatMap(churning),
  ];
}
