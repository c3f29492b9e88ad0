import type { ReactNode } from 'react';
import { formatDuration, formatTime } from './format.ts';
import { createSignal } from './signal.ts';
import { Tooltip } from './tooltip.tsx';

const ticks = createSignal(0);
setInterval(() => document.hidden || ticks.set(ticks.get() + 1), 1000);

/** Returns the current time, and renders the calling component again every second. */
export function useNow(): number {
  ticks.useValue();
  return Date.now();
}

/**
 * Shows a relative time such as "3m ago" or "in 4m 10s", with the exact time on hover. With `due`, a time in the past
 * is shown as "due now".
 */
export function Time({ at, due }: { at: string; due?: boolean }): ReactNode {
  return (
    <Tooltip tip={formatTime(at)}>
      <time dateTime={at}>
        <Relative at={at} due={due} />
      </time>
    </Tooltip>
  );
}

function Relative({ at, due }: { at: string; due: boolean | undefined }): ReactNode {
  const ahead = Math.trunc((Date.parse(at) - useNow()) / 1000) * 1000;
  if (ahead > 0) return `in ${formatDuration(ahead)}`;
  if (due) return ahead > -60_000 ? 'due now' : `due ${formatDuration(-ahead, 1)} ago`;
  return ahead === 0 ? 'just now' : `${formatDuration(-ahead, 1)} ago`;
}
