import type { LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';

interface SegmentedProps<Value> {
  label: string;
  /** An option with an icon shows only that. */
  options: readonly { value: Value; label: string; icon?: LucideIcon }[];
  value: Value | undefined;
  onChange: (value: Value) => void;
}

/** A row of buttons of which one is pressed. */
export function Segmented<Value extends string>({ label, options, value, onChange }: SegmentedProps<Value>): ReactNode {
  return (
    <fieldset className="segmented" aria-label={label}>
      {options.map(({ value: own, label, icon: Icon }) => (
        <button
          key={own}
          type="button"
          aria-pressed={own === value}
          aria-label={Icon && label}
          title={Icon && label}
          onClick={() => onChange(own)}
        >
          {Icon ? <Icon /> : label}
        </button>
      ))}
    </fieldset>
  );
}
