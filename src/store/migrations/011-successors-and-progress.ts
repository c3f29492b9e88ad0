import type { Dialect } from '../driver.ts';

export function successorsAndProgress({ integer }: Dialect): string[] {
  return [
    // A job that waits for an earlier job with its key to end. due_at is the due time that it then gets.
    // If supersedes is 1, the earlier job is to be removed, unless a worker has claimed it.
    `create table reprise_successors (
      job_id ${integer} primary key,
      queue text not null,
      predecessor_id ${integer} not null,
      supersedes integer not null,
      due_at ${integer} not null
    )`,
    'create index reprise_successors_queue on reprise_successors (queue, supersedes)',

    // What an attempt last reported, as JSON. It counts only while the job has the lease token that it names.
    'alter table reprise_live add column progress text',
  ];
}
