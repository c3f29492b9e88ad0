import type { ReactNode } from 'react';
import type { Tone } from './badge.tsx';

interface StatProps {
  label: string;
  value: ReactNode;
  note?: ReactNode;
  tone?: Tone;
  /** Makes it a link. */
  href?: string;
  current?: boolean;
}

/** Shows one figure. Put a row of these in an element with the class `stats`. */
export function Stat({ label, value, note, tone, href, current }: StatProps): ReactNode {
  const Tag = href ? 'a' : 'div';
  return (
    <Tag className="stat card" data-tone={tone} href={href} aria-current={current || undefined}>
      <span className="stat-label">{label}</span> <span className="stat-value">{value}</span>{' '}
      {note && <span className="muted small">{note}</span>}
    </Tag>
  );
}
