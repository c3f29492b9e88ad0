import type { ReactNode } from 'react';
import type { RerunOptions } from '../../../src/core/steps/rerun.ts';
import { SelectField } from '../ui/field.tsx';

const FROM = 'from:';

interface StartFieldProps {
  /** The names of the steps that a replay can start at. */
  steps: readonly string[];
  value: RerunOptions;
  disabled?: boolean;
  onChange: (options: RerunOptions) => void;
}

/** The choice of where a replay starts, for a queue that resumes. */
export function StartField({ steps, value, disabled, onChange }: StartFieldProps): ReactNode {
  const unnamed = value.restart ? 'restart' : '';
  return (
    <SelectField
      label="Start from"
      value={value.fromStep === undefined ? unnamed : FROM + value.fromStep}
      disabled={disabled}
      onChange={({ target }) => onChange(optionsOf(target.value))}
    >
      <option value="">Where it failed</option>
      <option value="restart">The beginning</option>
      {[...new Set(steps)].map((name) => (
        <option key={name} value={FROM + name}>
          The step {name}
        </option>
      ))}
    </SelectField>
  );
}

function optionsOf(value: string): RerunOptions {
  if (value === 'restart') return { restart: true };
  return value === '' ? {} : { fromStep: value.slice(FROM.length) };
}
