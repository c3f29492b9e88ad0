import type { Dialect } from '../driver.ts';

/** Times are epoch milliseconds. Flags are 0 or 1. */
export function firstSchema({ integer, clustered }: Dialect): string[] {
  return [
    `create table reprise_counters (name text primary key, next ${integer} not null) ${clustered}`,
    `insert into reprise_counters (name, next) values ('jobs', 1), ('entries', 1), ('other', 1)`,

    `create table reprise_settings (name text primary key, value text not null) ${clustered}`,

    `create table reprise_queues (
      name text primary key,
      paused integer not null default 0,
      vendor text,
      definition text not null,
      authority integer not null
    ) ${clustered}`,

    // One row for each job. It does not change when the job's status changes.
    `create table reprise_jobs (
      id ${integer} primary key,
      queue text not null,
      created_at ${integer} not null,
      payload text not null
    )`,

    // Jobs with an attempt scheduled or in flight. Claims touch nothing else.
    `create table reprise_live (
      id ${integer} primary key,
      queue text not null,
      lane integer not null,
      priority integer not null,
      due_at ${integer} not null,
      size integer not null,
      version integer not null default 0,
      attempts integer not null default 0,
      losses integer not null default 0,
      token ${integer} not null default 0,
      claimed_at ${integer},
      lease_until ${integer},
      actor text,
      snooze_state text
    )`,
    'create index reprise_live_ready on reprise_live (queue, lane, due_at, id) where token = 0',
    'create index reprise_live_leased on reprise_live (token) where token <> 0',

    // Append-only.
    `create table reprise_attempts (
      job_id ${integer} not null,
      number integer not null,
      started_at ${integer} not null,
      duration_ms ${integer} not null,
      outcome text not null,
      actor text,
      error_id ${integer},
      notes text,
      primary key (job_id, number)
    ) ${clustered}`,

    // refs counts the attempts that refer to this error. The row is deleted with the last of them.
    `create table reprise_errors (
      id ${integer} primary key,
      refs ${integer} not null,
      code text not null,
      detail text,
      step text,
      message text not null,
      stack text
    )`,

    // A row is created at a job's first failure. held is 1 while the entry waits for its bulk replay to release it.
    `create table reprise_entries (
      id ${integer} primary key,
      queue text not null,
      status text not null,
      version integer not null,
      attempts integer not null,
      retries_used integer not null,
      max_retries integer not null,
      reason text,
      replay_id ${integer},
      held integer not null default 0,
      first_failed_at ${integer} not null,
      last_failed_at ${integer} not null,
      changed_at ${integer} not null,
      error_id ${integer},
      error_code text,
      step text,
      cause_id text,
      pipeline_id text,
      event_name text,
      event_type text
    )`,
    'create index reprise_entries_latest on reprise_entries (status, last_failed_at, id)',
    'create index reprise_entries_held on reprise_entries (replay_id, queue, last_failed_at, id) where held = 1',

    // Search keys have their own table, because the entry's row is rewritten at each failure.
    `create table reprise_search_keys (
      id ${integer} primary key,
      segment integer not null,
      keys text not null
    )`,
    `create table reprise_search_hashes (
      segment integer not null,
      hash integer not null,
      job_id ${integer} not null,
      primary key (segment, hash, job_id)
    ) ${clustered}`,

    // One row for each batch of jobs that succeeded without ever failing, so that pruning needs no index on jobs.
    `create table reprise_successes (
      queue text not null,
      at ${integer} not null,
      first_id ${integer} not null,
      ids text not null,
      primary key (queue, at, first_id)
    )`,

    `create table reprise_keys (
      queue text not null,
      name text not null,
      job_id ${integer} not null,
      digest text,
      held_until ${integer} not null,
      sweep_at ${integer} not null,
      primary key (queue, name)
    ) ${clustered}`,
    'create index reprise_keys_sweep on reprise_keys (sweep_at)',

    // Job counts. Writers insert a row for each change in a count, and upkeep replaces those rows by their sums.
    `create table reprise_tallies (
      id ${integer} primary key,
      queue text not null,
      status text not null,
      change ${integer} not null
    )`,

    `create table reprise_replays (
      id ${integer} primary key,
      version integer not null default 0,
      sending integer not null default 0,
      actor text not null,
      rate double precision not null,
      created_at ${integer} not null,
      next_at ${integer} not null
    )`,
    'create index reprise_replays_sending on reprise_replays (next_at) where sending = 1',

    // An action on everything that matches is recorded first, and then applied a chunk at a time.
    `create table reprise_bulk_actions (
      id ${integer} primary key,
      at ${integer} not null,
      plan text not null,
      moved integer not null default 0
    )`,
    `create table reprise_bulk_chunks (
      action_id ${integer} not null,
      number integer not null,
      items text not null,
      primary key (action_id, number)
    )`,

    `create table reprise_audit (
      id ${integer} primary key,
      at ${integer} not null,
      actor text not null,
      action text not null,
      outcome text not null,
      count ${integer} not null,
      filter text,
      targets text not null,
      message text
    )`,
    'create index reprise_audit_latest on reprise_audit (at, id)',

    `create table reprise_tokens (
      id ${integer} primary key,
      name text not null,
      role text not null,
      hash text not null unique,
      created_at ${integer} not null
    )`,
  ];
}
