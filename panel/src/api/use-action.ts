import { type UseMutationResult, useMutation } from '@tanstack/react-query';
import { toast } from '../ui/toasts.tsx';
import { refreshAll } from './query-client.ts';

interface ActionOptions<Result> {
  onDone?: (result: Result) => void;
  /** Set this if the caller shows the error itself, as a dialog does. Otherwise a toast shows the error. */
  inline?: boolean;
  /** Set this for a button in a table row, so that the row does not move away from the pointer after the action. */
  inPlace?: boolean;
}

/**
 * Runs an action, then reloads the page's data. It reloads after a refusal too, because a refusal often means that the
 * page was out of date.
 */
export function useAction<Result, Given = void>(
  act: (given: Given) => Promise<Result>,
  { onDone, inline, inPlace }: ActionOptions<Result> = {},
): UseMutationResult<Result, Error, Given> {
  return useMutation({
    mutationFn: (given: Given) => act(given),
    onSuccess: (result) => onDone?.(result),
    onError: (error) => inline || toast(error.message, { tone: 'danger' }),
    onSettled: () => void refreshAll({ inPlace }),
  });
}
