import { setTimeout as sleep } from 'node:timers/promises';
import type { Wire } from '../../http/wire.ts';
import { mayHaveTakenEffect, toFailure } from '../failure.ts';
import type { Client } from './client.ts';

const EVERY_MS = 250;

/** Long enough for a server to restart. */
const MAX_UNREACHABLE_MS = 60_000;

/**
 * Reads a route repeatedly until `isDone` returns true. After a first reply, it tolerates a server that is unreachable
 * for up to a minute, and calls `onUnreachable` after each failed request.
 */
export async function poll<Reply>(
  client: Client,
  route: string,
  isDone: (reply: Wire<Reply>) => boolean,
  onUnreachable: () => void = () => {},
): Promise<Wire<Reply>> {
  let answeredAt = -Infinity;
  for (;;) {
    try {
      const reply = await client.get<Reply>(route);
      if (isDone(reply)) return reply;
      answeredAt = performance.now();
    } catch (error) {
      const mayBeTemporary = mayHaveTakenEffect(error) || toFailure(error).code === 'unreachable';
      if (!mayBeTemporary || performance.now() - answeredAt > MAX_UNREACHABLE_MS) throw error;
      onUnreachable();
    }
    await sleep(EVERY_MS, undefined, { signal: client.signal });
  }
}
