import type { Dialect } from '../driver.ts';

export function incidents({ integer, clustered, tuneForChurn }: Dialect): string[] {
  return [
    // A cause with a null pattern collects the failures that are over the limit on causes. The sample columns refer to
    // a job and its error, which may have been deleted. SQL cannot turn a message into a pattern, so `restoreCauses`
    // creates the causes of existing entries later.
    `create table reprise_causes (
      id text primary key,
      queue text not null,
      step text,
      code text,
      detail text,
      pattern text,
      first_seen_at ${integer} not null,
      last_seen_at ${integer} not null,
      sample_job_id ${integer},
      sample_error_id ${integer}
    ) ${clustered}`,
    'create index reprise_causes_queue on reprise_causes (queue)',

    // Count entries by cause too. The new rows get negative ids, which cannot clash with allocated ids.
    'alter table reprise_tallies add column cause_id text',
    "delete from reprise_tallies where status not in ('queued', 'succeeded')",
    `insert into reprise_tallies (id, queue, status, cause_id, change)
      select -min(id), queue, status, cause_id, count(*) from reprise_entries group by queue, status, cause_id`,

    // The index includes first_failed_at and queue, so that counts for the last day or for one queue read only the
    // index.
    'create index reprise_entries_newest on reprise_entries (status, last_failed_at, id, first_failed_at, queue)',
    'drop index if exists reprise_entries_latest',

    // Each write inserts its changes to the statistics as JSON, and upkeep adds them to the rollups.
    `create table reprise_activity (id ${integer} primary key, lines text not null)`,
    `create table reprise_rollups (
      span ${integer} not null,
      kind text not null,
      at ${integer} not null,
      queue text not null,
      name text not null,
      figures text not null,
      primary key (span, kind, at, queue, name)
    )`,
    "insert into reprise_counters (name, next) values ('folds', 0)",

    // ledger is JSON. It holds the replay's progress for each cause, apart from the events still in
    // reprise_replay_events.
    "alter table reprise_replays add column control text not null default 'running'",
    'alter table reprise_replays add column canary integer not null default 0',
    "alter table reprise_replays add column filter text not null default '{}'",
    "alter table reprise_replays add column ledger text not null default '[]'",
    `alter table reprise_replays add column ended_at ${integer}`,
    `create table reprise_replay_events (
      id ${integer} primary key,
      replay_id ${integer} not null,
      queue text not null,
      cause_id text,
      events text not null
    )`,
    `insert into reprise_replay_events (id, replay_id, queue, cause_id, events)
      select -id, replay_id, queue, cause_id,
        case when held = 1 then 'j' when status = 'retrying' then 'js' when status = 'resolved' then 'jsr'
          when status = 'pending' then 'jsf' else 'jw' end
      from reprise_entries where replay_id is not null`,
    'update reprise_replays set sending = 1',

    // extras is JSON. It holds the fields that few jobs have, such as the trace in which the job was added.
    'alter table reprise_jobs add column extras text',

    // The payloads that edits have replaced. Revision 0 is the original.
    `create table reprise_revisions (
      job_id ${integer} not null,
      revision integer not null,
      payload text not null,
      replaced_at ${integer} not null,
      replaced_by text not null,
      attempts integer not null,
      primary key (job_id, revision)
    )`,

    `create table reprise_imports (job_id ${integer} primary key, origin text not null unique)`,

    ...['reprise_activity', 'reprise_rollups', 'reprise_replay_events'].flatMap(tuneForChurn),
  ];
}
