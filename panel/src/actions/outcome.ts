import type { Verb } from '../../../src/dlq/action-schemas.ts';
import { refreshAll } from '../api/query-client.ts';
import { type ToastAction, toast } from '../ui/toasts.tsx';

/** What to tell the user after an action on `what`. */
export const DONE: Record<Verb, (what: string) => string> = {
  replay: (what) => `Replaying ${what}.`,
  discard: (what) => `Discarded ${what}.`,
  restore: (what) => `Restored ${what} to pending.`,
  undo: (what) => `Undid the discard of ${what}.`,
  remove: (what) => `Removed ${what}.`,
};

/**
 * The Undo button of a toast. If the undo fails, a new toast offers it again, because only this function knows which
 * jobs to put back.
 */
export function undoAction(undo: () => Promise<void>): ToastAction {
  return {
    label: 'Undo',
    run: () =>
      undo()
        .catch(({ message }: Error) =>
          toast(`The undo failed. ${message}`, { tone: 'danger', action: undoAction(undo) }),
        )
        .then(() => refreshAll()),
  };
}
