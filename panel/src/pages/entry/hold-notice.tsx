import { Fragment, type ReactNode } from 'react';
import { JOB_HELD_BECAUSE } from '../../../../src/core/jobs/hold-words.ts';
import { counted, formatCount } from '../../../../src/core/text/counted.ts';
import { href } from '../../routing/location.ts';
import { Notice } from '../../ui/notice.tsx';
import { waitingInKeyHref } from '../queues/waiting-in-key.ts';
import type { Job } from './use-job.ts';

type Hold = Pick<Job, 'held' | 'blocked_by' | 'waits_for'>;

function JobLink({ id }: { id: string }): ReactNode {
  return <a href={href(['jobs', id])}>{id}</a>;
}

/** Why a job's order key or group holds it, with a link to the job that it waits for. */
export function HoldText({ job: { held, blocked_by, waits_for } }: { job: Hold }): ReactNode {
  const reason = held ?? (blocked_by && 'blocked');
  const other = blocked_by ?? waits_for;
  return (
    reason && (
      <>
        {JOB_HELD_BECAUSE[reason]}
        {other && ' '}
        {other && <JobLink id={other} />}.
      </>
    )
  );
}

/** Says what holds the job, and which jobs it holds. */
export function HoldNotice({ job }: { job: Job }): ReactNode {
  const { held, blocked_by, blocking } = job;
  const more = blocking ? blocking.count - blocking.ids.length : 0;
  return (
    <>
      {(held || blocked_by) && (
        <Notice tone="warning">
          <b>{held ? 'This job is held.' : 'This job cannot be replayed yet.'}</b> <HoldText job={job} />
        </Notice>
      )}
      {blocking && (
        <Notice tone="warning">
          <b>
            {counted(blocking.count, 'job')} {blocking.count === 1 ? 'waits' : 'wait'} behind this dead letter:
          </b>{' '}
          {blocking.ids.map((id, index) => (
            <Fragment key={id}>
              {index > 0 && ', '}
              <JobLink id={id} />
            </Fragment>
          ))}
          {more > 0 && ' and '}
          {more > 0 && <a href={waitingInKeyHref(job)}>{formatCount(more)} more</a>}. It blocks its order key until a
          replay succeeds or it is discarded.
        </Notice>
      )}
    </>
  );
}
