import type { BridgeConnection, Received } from '../../core/bridges/bridge.ts';
import { unlessAborted } from '../../core/jobs/abortable.ts';

/**
 * Receives, stores and acknowledges dead letters until the connection fails or `stopping` aborts. It rejects only after the
 * batches in hand have ended. A batch is acknowledged after all earlier ones, because its acknowledgement may cover them.
 */
export async function receiveAll(
  connection: BridgeConnection,
  store: (received: Received) => Promise<void>,
  stopping: AbortSignal,
): Promise<never> {
  const ending = new AbortController();
  const stop = (): void => ending.abort(stopping.reason);
  const inHand: Promise<unknown>[] = [];
  stopping.throwIfAborted();
  stopping.addEventListener('abort', stop);
  try {
    for (;;) {
      ending.signal.throwIfAborted();
      const received = await unlessAborted(connection.receive(), ending.signal);
      const earlier = inHand.at(-1);
      const acknowledged = store(received)
        .then(() => earlier)
        .then(() => received.acknowledge?.());
      acknowledged.catch((error: unknown) => ending.abort(error));
      if (inHand.push(acknowledged) >= (connection.batchesAtOnce ?? 1)) await inHand.shift();
    }
  } finally {
    stopping.removeEventListener('abort', stop);
    await Promise.allSettled(inHand);
  }
}
