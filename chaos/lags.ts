import type { Server } from 'node:net';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Run } from './run.ts';

const LAG_MS = 50;

/** Records each period in which the event loop was blocked. */
export function recordLags(run: Run): void {
  let from = Date.now() + LAG_MS;
  const timer = setInterval(() => {
    const until = Date.now();
    if (until - from > LAG_MS) run.ledgers.lags.append({ from, until });
    from = until + LAG_MS;
  }, LAG_MS).unref();
  run.signal.addEventListener('abort', () => clearInterval(timer));
}

/**
 * Records each period in which connections queued at the server. Node accepts only one in each turn of its event loop,
 * so on a busy machine the last request of a burst can arrive seconds after it was sent.
 */
export function recordAcceptLags(run: Run, server: Server): void {
  let waiting = false;
  let accepted = 0;
  server.on('connection', async () => {
    accepted++;
    if (waiting) return;
    waiting = true;
    const from = Date.now();
    await nextTurn();
    while (accepted > 0) {
      accepted = 0;
      await nextTurn();
    }
    waiting = false;
    const until = Date.now();
    if (until - from > LAG_MS) run.ledgers.lags.append({ from, until });
  });
}
