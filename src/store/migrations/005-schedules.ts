import type { Dialect } from '../driver.ts';

export function schedules({ integer, clustered }: Dialect): string[] {
  return [
    // terms is JSON with the schedule's options. holder is the job of the current or latest run, and no other run may
    // start while that job has a live row. ailing is 1 if the schedule has failed since its last success. seen_at, here
    // and in reprise_channels, is the last heartbeat of a server that has the item in its configuration file.
    `create table reprise_schedules (
      name text primary key,
      version ${integer} not null,
      source text not null,
      retired integer not null,
      terms text not null,
      status text not null,
      next_at ${integer},
      failures ${integer} not null,
      ailing integer not null,
      skips ${integer} not null,
      runs ${integer} not null,
      holder ${integer},
      seen_at ${integer},
      payload text not null
    )`,
    'create index reprise_schedules_due on reprise_schedules (retired, next_at)',

    // A row without a job stands for skipped ticks. outcome is stored here because the job may be deleted later.
    `create table reprise_runs (
      schedule text not null,
      number ${integer} not null,
      job_id ${integer},
      started_by text not null,
      actor text,
      due_at ${integer} not null,
      skipped ${integer} not null,
      outcome text,
      primary key (schedule, number)
    ) ${clustered}`,
    "create index reprise_runs_failed on reprise_runs (job_id) where outcome = 'failed'",

    // route is JSON, and holds no secret.
    `create table reprise_channels (name text primary key, source text not null, route text not null, seen_at ${integer} not null) ${clustered}`,

    `create table reprise_notifications (
      job_id ${integer} primary key,
      channel text not null,
      event text not null,
      title text not null,
      at ${integer} not null
    )`,
    'create index reprise_notifications_latest on reprise_notifications (at, job_id)',

    // The queues whose channels have been told that they are overdue.
    `create table reprise_overdue (queue text primary key) ${clustered}`,
  ];
}
