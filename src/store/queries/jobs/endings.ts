import sql from 'sql-template-tag';
import type { Reason, StoredStatus } from '../../../core/jobs/status.ts';
import { equalsColumn, equalsInput } from '../../lookups.ts';
import { idInput } from '../../statement.ts';
import type { Store } from '../../store.ts';
import { STORED_STATUS, WITH_STATE } from './job-states.ts';

/** A job that has no attempt in flight or to come. */
export interface Ending {
  readonly id: number;
  /** Null if there is no such job. */
  readonly queue: string | null;
  readonly status: StoredStatus;
  readonly reason: Reason | null;
  readonly error: string | null;
  /** The notes of the attempt that succeeded, as JSON. */
  readonly notes: string | null;
}

/** Reads those of the jobs that have ended or do not exist. With `queue`, a job of another queue is read too. */
export function readEndings(store: Store, ids: readonly number[], queue: string): Promise<Ending[]> {
  return store.rows<Ending>({
    input: idInput(ids),
    sql: sql`
      select input.id, j.queue, ${STORED_STATUS} as status, e.reason,
        (select message from reprise_errors r where ${equalsColumn('r.id', 'e.error_id')}) as error,
        (select notes from reprise_attempts a
         where ${equalsColumn('a.job_id', 'j.id')} and a.outcome = 'succeeded' order by number desc limit 1) as notes
      from input left join reprise_jobs j on ${equalsInput('j.id', 'id')} ${WITH_STATE}
      where j.queue <> ${queue} or (l.id is null and (e.id is null or e.status <> 'retrying'))`,
  });
}
