import './replays.css';
import type { ReactNode } from 'react';
import { formatTime } from '../../ui/format.ts';
import { CauseName } from '../retries/cause-name.tsx';

/** Shows the filter of a bulk action, with the parameter names that the API uses. */
export function FilterSummary({ filter }: { filter: Readonly<Record<string, unknown>> }): ReactNode {
  const parts = Object.entries(filter).flatMap(([name, value]) =>
    name === 'where' ? [value].flat().map((condition) => [name, condition] as const) : [[name, value] as const],
  );
  return (
    <ul className="filter-summary">
      {parts.length === 0 && <li>No filter</li>}
      {parts.map(([name, value]) => (
        <li key={`${name} ${value}`} title={`${value}`}>
          <span className="muted">{name}</span> <FilterValue name={name} value={`${value}`} />
        </li>
      ))}
    </ul>
  );
}

function FilterValue({ name, value }: { name: string; value: string }): ReactNode {
  if (name === 'cause_id') return <CauseName id={value} />;
  return name === 'from' || name === 'to' ? formatTime(value) : value;
}
