import './retries.css';
import { X } from 'lucide-react';
import type { ReactNode } from 'react';

interface FilterChipProps {
  label: string;
  text: string;
  /** Shown in place of the text. */
  children?: ReactNode;
  /** What the chip stands for, for screen readers. */
  kind?: 'filter' | 'column';
  onRemove: () => void;
}

/** One part of a list's filter, which a click removes. */
export function FilterChip({ label, text, children, kind = 'filter', onRemove }: FilterChipProps): ReactNode {
  return (
    <button type="button" className="chip" data-kind={kind} title={text} onClick={onRemove}>
      <span className="visually-hidden">Remove {kind === 'filter' && 'filter '}</span>
      <span className="truncate">
        {label}: <b>{children ?? text}</b>
      </span>
      <X />
    </button>
  );
}
