import type { ReactNode } from 'react';
import { href } from '../../routing/location.ts';

/** A link to each of the schedules, with commas between them. */
export function ScheduleLinks({ names }: { names: readonly string[] }): ReactNode {
  return names.map((name, index) => (
    <span key={name}>
      {index > 0 && ', '}
      <a href={href(['schedules', name])}>{name}</a>
    </span>
  ));
}
