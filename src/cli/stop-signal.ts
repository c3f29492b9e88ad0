/** npm and a terminal can both pass on the same Ctrl-C, which must not count as two. */
const SAME_SIGNAL_MS = 500;

/** Aborts at the first Ctrl-C or `SIGTERM`. `onSecond` is for a later one, from someone who will not wait. */
export function stopSignal(onSecond: (signal: NodeJS.Signals) => void): AbortSignal {
  const stopping = new AbortController();
  let firstAt: number | undefined;
  for (const signal of ['SIGINT', 'SIGTERM'] as const) {
    process.on(signal, () => {
      firstAt ??= performance.now();
      if (performance.now() - firstAt > SAME_SIGNAL_MS) onSecond(signal);
      stopping.abort();
    });
  }
  return stopping.signal;
}
