import type { ReactNode } from 'react';
import { countEntries } from '../../../../src/core/text/counted.ts';
import { href } from '../../routing/location.ts';
import { Notice } from '../../ui/notice.tsx';
import type { PausedReplay } from './use-pauses.ts';

export function PausedBanner({ replays }: { replays: readonly PausedReplay[] }): ReactNode {
  if (replays.length === 0) return null;
  return (
    <Notice tone="warning">
      {replays.map(({ id, left }) => (
        <p key={id}>
          <b>
            {countEntries(left)} {left === 1 ? 'is' : 'are'} held
          </b>{' '}
          in <a href={href(['replays', id])}>{id}</a>: the replay is paused, and sends nothing until it is resumed.
        </p>
      ))}
    </Notice>
  );
}
