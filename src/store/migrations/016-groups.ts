import type { Dialect } from '../driver.ts';

export function groups({ integer, clustered, tuneForChurn }: Dialect): string[] {
  return [
    // Lane 10 holds the due jobs of a queue with groups, and lane 11 those that are parked. The condition is
    // written so that only a query which repeats it can use these indexes, and such a query can use no other. With
    // `token = 0`, PostgreSQL may read all of reprise_live_ready instead.
    `create index reprise_live_groups on reprise_live (queue, lane, coalesce(group_name, ''), priority, due_at, id, size)
      where token < 1 and lane / 2 = 5`,
    `create index reprise_live_group_replays on reprise_live (queue, id)
      where token < 1 and lane / 2 = 5 and priority = 3`,

    // A group has a row only while it is paused, failing, rate limited or has parked jobs. turn_at, breaker and probe
    // are as in a gate. ready_at is when its parked jobs may run, and expires_at is when the row may be deleted.
    `create table reprise_groups (
      queue text not null,
      name text not null,
      paused integer not null default 0,
      turn_at double precision not null default 0,
      breaker text,
      opened_at ${integer},
      failures integer not null default 0,
      probe ${integer} not null default 0,
      ready_at ${integer},
      expires_at ${integer} not null default 0,
      primary key (queue, name)
    ) ${clustered}`,
    'create index reprise_groups_ready on reprise_groups (queue, ready_at) where ready_at is not null',
    'create index reprise_groups_expiry on reprise_groups (expires_at) where paused = 0 and ready_at is null',
    'create index reprise_groups_paused on reprise_groups (queue, paused, name) where paused = 1',
    'create index reprise_groups_open on reprise_groups (queue, opened_at) where opened_at is not null',
    'create index reprise_groups_failing on reprise_groups (queue, failures) where failures > 0',
    ...tuneForChurn('reprise_groups'),

    // The last group that had its turn. A process that has just started goes on from there.
    `alter table reprise_gates add column last_group text not null default ''`,
  ];
}
