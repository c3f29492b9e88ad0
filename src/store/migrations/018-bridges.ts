import type { Dialect } from '../driver.ts';

export function bridges({ integer, clustered }: Dialect): string[] {
  return [
    // error is set while a process cannot reach the other system, and error_at is when one last said so.
    `create table reprise_bridges (
      queue text primary key,
      source_cursor text,
      error text,
      error_at ${integer},
      down_since ${integer}
    ) ${clustered}`,

    // Hashes of the names by which other systems know messages. A row outlives its job, so that a removed entry is not
    // taken in again.
    `create table reprise_origins (
      queue text not null,
      name text not null,
      job_id ${integer} not null,
      at ${integer} not null,
      primary key (queue, name)
    ) ${clustered}`,
    'create index reprise_origins_age on reprise_origins (queue, at)',

    // One row for the jobs that one transaction recorded as sent to one target. ahead is the most messages that can
    // still be ahead of them, backlog is the target's length at seen_at, and waited_ms counts towards the settle time.
    `create table reprise_sends (
      queue text not null,
      target text not null,
      id ${integer} not null,
      seen_at ${integer} not null,
      ahead ${integer},
      backlog ${integer},
      waited_ms ${integer} not null default 0,
      jobs text not null,
      primary key (queue, target, id)
    )`,
  ];
}
