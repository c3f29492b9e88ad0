import { type UseMutationResult, useMutation } from '@tanstack/react-query';
import { toast } from '../ui/toasts.tsx';
import { refreshAll } from './query-client.ts';

interface ActionOptions<Result> {
  onDone?: (result: Result) => void;
  /** Set it where the error is shown in place, as in a dialog. Otherwise a toast shows it. */
  inline?: boolean;
  /** For a button in a row, which must not slide away from under the pointer. */
  inPlace?: boolean;
}

/** Runs a change, then reads again what is on show: even a refusal means that the page was out of date. */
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
