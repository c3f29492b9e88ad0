import type { Held } from '../../../src/core/queues/queue-view.ts';
import { call } from '../api/client.ts';
import { toast } from '../ui/toasts.tsx';

const WAITS: Record<Held['reason'], (queue: string) => string> = {
  paused: (queue) => `${queue} is paused, so its jobs wait until it is resumed.`,
  no_worker: (queue) => `No worker serves ${queue}, so its jobs wait for one.`,
  breaker: (queue) => `The breaker of ${queue} is open, so its jobs wait until a probe succeeds.`,
  bridge: (queue) => `The bridge of ${queue} is down, so its jobs wait until it has connected again.`,
  blocked: (queue) => `Some jobs of ${queue} wait behind dead letters of their order keys.`,
};

const MOST_NAMED = 3;

/**
 * Tells the user that retries were made due, and which held queues keep them from starting. Without `queue`, all queues
 * are checked.
 */
export async function reportRetried(what: string, queue: string | undefined, more = ''): Promise<void> {
  // The action has already succeeded, so a failure to read the stats is not reported as an error.
  const stats = await call('GET /admin/dlq/stats', { input: { queue } }).catch(() => undefined);
  if (stats?.held_queues.length === 0) return toast(`Retrying ${what} now.${more}`);
  const waits = stats?.held_queues.slice(0, MOST_NAMED).map((held) => ` ${WAITS[held.reason](held.queue)}`) ?? [];
  toast(`Made ${what} due.${waits.join('')}${more}`, { tone: 'warning' });
}
