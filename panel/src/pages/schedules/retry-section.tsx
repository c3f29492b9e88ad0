import type { ReactNode } from 'react';
import { SCHEDULE_WAITS } from '../../../../src/core/jobs/retry-policy.ts';
import { Field } from '../../ui/field.tsx';
import { Segmented } from '../../ui/segmented.tsx';
import type { DraftProps } from './draft.ts';
import { retriesInWords } from './schedule-words.ts';

const CHOICES = Array.from({ length: SCHEDULE_WAITS.length + 1 }, (_, count) => ({
  value: String(count),
  label: String(count),
}));

/** What happens when a run fails, and when runs keep failing. */
export function RetrySection({ draft, problems, change }: DraftProps): ReactNode {
  return (
    <fieldset className="form-section">
      <legend>Retry</legend>
      <div className="fields">
        <div className="field retry-choices">
          <span className="field-name">Retries of a failed run</span>
          <Segmented
            label="Retries of a failed run"
            options={CHOICES}
            value={String(draft.retries)}
            onChange={(count) => change({ retries: Number(count) })}
          />
          <output className={problems.retries ? 'field-error small' : 'muted small'}>
            {problems.retries ?? retriesInWords(draft.retries)}
          </output>
        </div>
        <Field
          label="Suspend after"
          type="number"
          min={0}
          required
          hint="Failed runs in a row, each with its retries used up. 0 is never."
          value={draft.suspend_after}
          error={problems.suspend_after}
          onChange={({ target }) => change({ suspend_after: target.value })}
        />
      </div>
    </fieldset>
  );
}
