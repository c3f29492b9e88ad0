import type { Dialect } from '../driver.ts';

export function flowControl({ integer, clustered, tuneForChurn }: Dialect): string[] {
  return [
    // A gate holds a queue's rate limit and circuit breaker state. holder is the token of the last claim that updated
    // it, and probe is the token of the last probe. turn_at is when the rate limit allows the next job. breaker is
    // JSON, or null when the breaker is healthy.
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

    ...['reprise_live', 'reprise_tallies', 'reprise_gates', 'reprise_errors'].flatMap(tuneForChurn),
  ];
}
