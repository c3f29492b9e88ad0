import { type ReactNode, useState } from 'react';
import { type RerunOptions, rerunFields } from '../../../../src/core/steps/rerun.ts';
import { DONE } from '../../actions/outcome.ts';
import { StartField } from '../../actions/start-field.tsx';
import { call } from '../../api/client.ts';
import { ActionDialog } from '../../ui/dialog.tsx';
import { toast } from '../../ui/toasts.tsx';
import { ReplayPlanNotice, useResumes } from './steps.tsx';
import { type Job, versionOf } from './use-job.ts';

interface StartProps {
  job: Job;
  value: RerunOptions;
  onChange: (options: RerunOptions) => void;
}

/** Where one job's replay starts, and what that means for its steps. It shows nothing for a job without steps. */
export function ReplayStart({ job, value, onChange }: StartProps): ReactNode {
  const resumes = useResumes(job);
  return (
    <>
      {resumes && job.steps && <StartField steps={job.steps.map(({ name }) => name)} {...{ value, onChange }} />}
      <ReplayPlanNotice job={job} options={value} />
    </>
  );
}

export function FromStepDialog({ job, onClose }: { job: Job; onClose: () => void }): ReactNode {
  const [seenVersion] = useState(versionOf(job));
  const [start, setStart] = useState<RerunOptions>({});
  const bodyText = JSON.stringify({ if_version: seenVersion, ...rerunFields(start) });
  return (
    <ActionDialog
      title={`Replay ${job.id} from a step`}
      submit="Replay"
      act={() => call('POST /admin/dlq/{id}/replay', { id: job.id, bodyText })}
      onDone={() => toast(DONE.replay(job.id))}
      onClose={onClose}
    >
      <ReplayStart job={job} value={start} onChange={setStart} />
    </ActionDialog>
  );
}
