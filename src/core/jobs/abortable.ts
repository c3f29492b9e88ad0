/** Work that can be aborted. It is used in place of an `AbortSignal`, which is slow to create for every request. */
export interface Abortable {
  /** Calls `listener` when the work is aborted, or now if it has been. A later call replaces it, and null removes it. */
  onAbort(listener: ((reason: unknown) => void) | null): void;
}

export function abortableBy(signal: AbortSignal): Abortable {
  let current: ((reason: unknown) => void) | null = null;
  const tell = (): void => current?.(signal.reason);
  return {
    onAbort(listener) {
      current = listener;
      if (!listener) signal.removeEventListener('abort', tell);
      else if (signal.aborted) tell();
      else signal.addEventListener('abort', tell);
    },
  };
}

/** Gives the result of `work`, or rejects as soon as the signal aborts. The work itself is not stopped. */
export function unlessAborted<Result>(work: Promise<Result>, signal: AbortSignal): Promise<Result> {
  const abortable = abortableBy(signal);
  return new Promise<Result>((resolve, reject) => {
    work.then(resolve, reject);
    abortable.onAbort(reject);
  }).finally(() => abortable.onAbort(null));
}
