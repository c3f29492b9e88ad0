import { useMutation } from '@tanstack/react-query';
import { Pause, Play, RefreshCw } from 'lucide-react';
import type { ReactNode } from 'react';
import { refreshAll } from '../../api/query-client.ts';
import { Button } from '../../ui/button.tsx';
import { createSignal } from '../../ui/signal.ts';

const POLL_MS = 4000;

/**
 * Whether live updates are paused. It is stored outside the page, so that it is kept while the user visits an entry.
 */
const paused = createSignal(false);

export function usePollInterval(): number | false {
  return !paused.useValue() && POLL_MS;
}

export function LiveControls(): ReactNode {
  const isPaused = paused.useValue();
  const refresh = useMutation({ mutationFn: () => refreshAll() });
  return (
    <>
      <Button
        icon={isPaused ? Play : Pause}
        aria-label={`${isPaused ? 'Resume' : 'Pause'} live updates`}
        onClick={() => paused.set(!isPaused)}
      />
      <Button icon={RefreshCw} aria-label="Refresh" busy={refresh.isPending} onClick={() => refresh.mutate()} />
    </>
  );
}

/** Says whether the page is live. It always takes one line, so that the content below it never moves. */
export function LiveStatus({ frozen, error }: { frozen: boolean; error: Error | null }): ReactNode {
  const isPaused = paused.useValue();
  const live = frozen ? 'Live, with rows kept in place' : 'Live';
  return (
    <span
      className="live-status truncate"
      data-tone={error ? 'danger' : isPaused ? 'neutral' : 'success'}
      title={error?.message}
    >
      <span role="alert">{error && `Not up to date. ${error.message}`}</span>
      {!error && (isPaused ? 'Live updates are paused' : live)}
    </span>
  );
}
