import type { ReactNode } from 'react';
import { describeStepPlan } from '../../../../src/core/steps/replay-plan.ts';
import type { MatchingRun } from '../../actions/matching-run.ts';
import { StartField } from '../../actions/start-field.tsx';
import { Notice } from '../../ui/notice.tsx';

interface ReplayStepsProps {
  run: MatchingRun;
  isCounting: boolean;
  /** Called when the start has changed, after which the entries must be counted again. */
  onChange: () => void;
}

/** Where a bulk replay starts, and which steps it will run again. It shows nothing if the entries have no steps. */
export function ReplaySteps({ run, isCounting, onChange }: ReplayStepsProps): ReactNode {
  const { steps } = run;
  const names = steps.every(({ resumes }) => resumes) ? steps.flatMap(({ done }) => done.map(({ name }) => name)) : [];
  return (
    <>
      {steps.some(({ resumes }) => resumes) && (
        <StartField
          steps={names}
          value={run.start}
          disabled={isCounting || run.moved > 0}
          onChange={(start) => {
            run.start = start;
            onChange();
          }}
        />
      )}
      {steps.map((plan) => {
        const done = plan.done.map(({ run_again: runAgain, ...step }) => ({ ...step, runAgain }));
        const repeats = !plan.resumes || done.some(({ runAgain }) => runAgain > 0);
        return (
          <Notice key={plan.queue} tone={repeats ? 'warning' : 'accent'}>
            <b>{plan.queue}:</b> {describeStepPlan({ ...plan, done }).join(' ')}
          </Notice>
        );
      })}
    </>
  );
}
