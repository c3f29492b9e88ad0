import { HoldNotice } from './hold-notice.tsx';
import { SettlingNotice } from './settling-notice.tsx';
import { Steps } from './steps.tsx';
import './entry.css';
import { SearchX } from 'lucide-react';
import type { ReactNode } from 'react';
import { isRefusal } from '../../api/client.ts';
import type { Entry } from '../../api/endpoints.ts';
import { useCan } from '../../shell/session.ts';
import { StatusBadge } from '../../ui/badge.tsx';
import { Page } from '../../ui/page.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { lastView } from '../retries/last-view.ts';
import { usePauses } from '../retries/use-pauses.ts';
import { Details } from './details.tsx';
import { EntryButtons } from './entry-buttons.tsx';
import { OperatorActions } from './operator-actions.tsx';
import { Payload } from './payload.tsx';
import { RunningAttempt } from './running-attempt.tsx';
import { Timeline } from './timeline.tsx';
import { type Job, useJob } from './use-job.ts';

const PAUSES_POLL_MS = 4000;

/** One job: an entry, or a job that never failed. */
export default function EntryPage({ id }: { id: string }): ReactNode {
  const query = useJob(id);
  const canAct = useCan('operator');
  const back = { href: lastView.get(), label: 'Retries' };
  if (isRefusal(query.error, 'not_found')) {
    return (
      <Page title={id} back={back}>
        <Empty title="There is no such job" icon={SearchX}>
          It may have been removed, or pruned some time after it succeeded.
        </Empty>
        <OperatorActions id={id} />
      </Page>
    );
  }
  const job = query.data;
  return (
    <Page
      title={id}
      back={back}
      aside={job && <JobStatus job={job} />}
      actions={job && canAct && <EntryButtons job={job} />}
    >
      <Loaded query={query}>
        {(job) => (
          <div className="entry">
            <div className="stack">
              <HoldNotice job={job} />
              {job.settling && <SettlingNotice queue={job.queue} />}
              <Details job={job} />
              {job.running && <RunningAttempt id={id} />}
              <Steps job={job} />
              <Payload job={job} />
              <OperatorActions id={id} />
            </div>
            <Timeline job={job} />
          </div>
        )}
      </Loaded>
    </Page>
  );
}

function JobStatus({ job }: { job: Job }): ReactNode {
  if (job.status === 'retrying' && 'replay_id' in job) return <RetryingStatus entry={job} />;
  return <StatusBadge status={job.status} running={job.running} settling={job.settling} />;
}

/** This is a separate component so that queues and replays are polled only for an entry that a pause can affect. */
function RetryingStatus({ entry }: { entry: Entry }): ReactNode {
  const pauses = usePauses(entry.queue, PAUSES_POLL_MS, false);
  return (
    <StatusBadge status={entry.status} running={entry.running} settling={entry.settling} pause={pauses.of(entry)} />
  );
}
