import { setTimeout as sleep } from 'node:timers/promises';
import type { Wire } from '../../http/wire.ts';
import { leavesDoubt, toFailure } from '../failure.ts';
import type { Client } from './client.ts';

const EVERY_MS = 250;

/** Long enough for a server to restart. */
const PATIENCE_MS = 60_000;

/** Reads a route until `isDone`. A server that has answered once may be away for a while, which `onAway` is told. */
export async function poll<Reply>(
  client: Client,
  route: string,
  isDone: (reply: Wire<Reply>) => boolean,
  onAway: () => void = () => {},
): Promise<Wire<Reply>> {
  let answeredAt = -Infinity;
  for (;;) {
    try {
      const reply = await client.get<Reply>(route);
      if (isDone(reply)) return reply;
      answeredAt = performance.now();
    } catch (error) {
      const mayPass = leavesDoubt(error) || toFailure(error).code === 'unreachable';
      if (!mayPass || performance.now() - answeredAt > PATIENCE_MS) throw error;
      onAway();
    }
    await sleep(EVERY_MS, undefined, { signal: client.signal });
  }
}
