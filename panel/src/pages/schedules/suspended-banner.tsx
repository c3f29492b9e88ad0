import type { ReactNode } from 'react';
import { counted, formatCount } from '../../../../src/core/text/counted.ts';
import { Notice } from '../../ui/notice.tsx';
import { ScheduleLinks } from './schedule-links.tsx';
import type { Schedule } from './schedule-words.ts';

const MOST_LISTED = 3;

/**
 * Lists the suspended schedules. They add no new failures, so without this banner the home page would not show them.
 */
export function SuspendedBanner({ schedules }: { schedules: readonly Schedule[] }): ReactNode {
  const { length } = schedules;
  if (length === 0) return null;
  return (
    <Notice tone="danger">
      <b>
        {counted(length, 'schedule')} {length === 1 ? 'is' : 'are'} suspended
      </b>{' '}
      after failed runs, and will not run until resumed:{' '}
      <ScheduleLinks names={schedules.slice(0, MOST_LISTED).map(({ name }) => name)} />
      {length > MOST_LISTED && (
        <>
          {' '}
          and <a href="#/schedules">{formatCount(length - MOST_LISTED)} more</a>
        </>
      )}
    </Notice>
  );
}
