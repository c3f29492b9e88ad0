import type { Dialect } from '../driver.ts';

export function jobSteps({ integer }: Dialect): string[] {
  return [
    // The steps of the jobs whose queue resumes. id is a hash of the step's name. inside lists the positions of the
    // steps that enclose it, as in ",1,4,". The table is not clustered, because a result may be large.
    `create table reprise_steps (
      job_id ${integer} not null,
      id ${integer} not null,
      name text not null,
      status text not null,
      position integer not null,
      inside text,
      generation integer not null,
      attempt integer,
      done_at ${integer},
      replay_id ${integer},
      result text,
      primary key (job_id, id)
    )`,

    // JSON: which steps a bulk replay runs again, if any.
    'alter table reprise_replays add column rerun text',
  ];
}
