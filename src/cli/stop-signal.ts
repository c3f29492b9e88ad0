import { closeSync } from 'node:fs';
import { isatty } from 'node:tty';

/** npm and a terminal can both pass on the same Ctrl-C, which must not count as two. */
const SAME_SIGNAL_MS = 500;

type OnSignal = (signal: NodeJS.Signals) => void;

/** Listens for Ctrl-C, `SIGTERM` and `SIGHUP`. `onSecond` is for a later one, from someone who will not wait. */
export function onStopSignals(onFirst: OnSignal, onSecond: OnSignal): void {
  closeLostTerminalsAtExit();
  let firstAt: number | undefined;
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.on(signal, () => {
      if (firstAt === undefined) {
        firstAt = performance.now();
        onFirst(signal);
      } else if (performance.now() - firstAt > SAME_SIGNAL_MS) onSecond(signal);
    });
  }
}

/** Aborts at the first of those signals. */
export function stopSignal(onSecond: OnSignal): AbortSignal {
  const stopping = new AbortController();
  onStopSignals(() => stopping.abort(), onSecond);
  return stopping.signal;
}

/** Node restores a terminal's settings as it exits, and aborts if a descriptor still points to one that has hung up. */
function closeLostTerminalsAtExit(): void {
  const terminals = [0, 1, 2].filter(isatty);
  process.once('exit', () => {
    for (const descriptor of terminals) if (!isatty(descriptor)) closeSync(descriptor);
  });
}
