import type { ReactNode } from 'react';

interface NameFilterProps {
  label: string;
  /** The choice that filters nothing, such as "All queues". */
  all: string;
  names: readonly string[];
  value: string | undefined;
  onChange: (name: string) => void;
}

/**
 * A menu that filters a page by one name. The current name is offered even if it is not in `names`, because it may come
 * from a link.
 */
export function NameFilter({ label, all, names, value, onChange }: NameFilterProps): ReactNode {
  return (
    <select
      className="name-filter"
      aria-label={label}
      value={value ?? ''}
      onChange={({ target }) => onChange(target.value)}
    >
      <option value="">{all}</option>
      {[...new Set(value ? [...names, value] : names)].map((name) => (
        <option key={name} value={name}>
          {name}
        </option>
      ))}
    </select>
  );
}
