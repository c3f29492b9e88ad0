import type { ReactNode } from 'react';
import { Notice } from '../../ui/notice.tsx';

export function SettlingNotice({ queue }: { queue: string }): ReactNode {
  return (
    <Notice tone="accent">
      <b>The bridge of {queue} has sent this message, and its outcome is not known yet.</b> It goes on settling for as
      long as the broker's queue has no consumer, or has a backlog ahead of it.
    </Notice>
  );
}
