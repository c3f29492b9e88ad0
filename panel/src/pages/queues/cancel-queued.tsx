import { type ReactNode, useState } from 'react';
import { parseCondition } from '../../../../src/core/dlq/parse-condition.ts';
import type { EntryFilter } from '../../api/endpoints.ts';
import { ConditionFields } from '../../payloads/condition-fields.tsx';
import { isValidList, typedLines } from '../../payloads/path-list.tsx';
import { usePlace } from '../../routing/location.ts';
import { Button } from '../../ui/button.tsx';
import { Dialog } from '../../ui/dialog.tsx';
import { BulkDialog } from '../retries/bulk-dialog.tsx';

/** Discards a queue's jobs that have not started. It asks which ones, and then has their count confirmed. */
export function CancelQueued({ queue, count }: { queue: string; count: number }): ReactNode {
  const [step, setStep] = useState<'closed' | 'choosing' | EntryFilter>('closed');
  const close = (): void => setStep('closed');
  return (
    <>
      <Button disabled={count === 0} onClick={() => setStep('choosing')}>
        Cancel queued jobs
      </Button>
      {step === 'choosing' && <ChooseJobs queue={queue} onChosen={setStep} onClose={close} />}
      {typeof step === 'object' && <BulkDialog verb="discard" filter={step} onClose={close} />}
    </>
  );
}

interface ChooseJobsProps {
  queue: string;
  onChosen: (filter: EntryFilter) => void;
  onClose: () => void;
}

function ChooseJobs({ queue, onChosen, onClose }: ChooseJobsProps): ReactNode {
  const [lines, setLines] = useState(usePlace().lists.where);
  const [checked, setChecked] = useState(false);

  function count(): void {
    setChecked(true);
    const where = typedLines(lines);
    if (isValidList(lines, parseCondition)) onChosen({ status: 'queued', queue, ...(where.length > 0 && { where }) });
  }

  return (
    <Dialog title="Which queued jobs?" submit="Count them" onSubmit={count} onClose={onClose}>
      <p className="muted">With no condition, every job in {queue} that has not started is taken.</p>
      <ConditionFields filter={{ queue, status: 'queued' }} onChange={setLines} {...{ lines, checked }} />
    </Dialog>
  );
}
