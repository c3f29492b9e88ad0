import { closeSync } from 'node:fs';
import { isatty } from 'node:tty';

/** Signals this close together count as one, because npm and the terminal can both forward the same Ctrl-C. */
const SAME_SIGNAL_MS = 500;

type OnSignal = (signal: NodeJS.Signals) => void;

/**
 * Listens for Ctrl-C, `SIGTERM` and `SIGHUP`. Calls `onFirst` for the first signal, and `onSecond` for each later one.
 */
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

/** Returns an `AbortSignal` that aborts at the first Ctrl-C, `SIGTERM` or `SIGHUP`. */
export function stopSignal(onSecond: OnSignal): AbortSignal {
  const stopping = new AbortController();
  onStopSignals(() => stopping.abort(), onSecond);
  return stopping.signal;
}

/**
 * At exit, closes the standard streams whose terminal has disconnected. Node restores terminal settings as it exits,
 * and it crashes if the terminal is gone.
 */
function closeLostTerminalsAtExit(): void {
  const terminals = [0, 1, 2].filter(isatty);
  process.once('exit', () => {
    for (const descriptor of terminals) if (!isatty(descriptor)) closeSync(descriptor);
  });
}
