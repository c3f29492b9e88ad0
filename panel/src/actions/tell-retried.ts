import type { Held } from '../../../src/core/queues/queue-view.ts';
import { call } from '../api/client.ts';
import { toast } from '../ui/toasts.tsx';

const WAITS: Record<Held['reason'], (queue: string) => string> = {
  paused: (queue) => `${queue} is paused, so its jobs wait until it is resumed.`,
  no_worker: (queue) => `No worker serves ${queue}, so its jobs wait for one.`,
  breaker: (queue) => `The breaker of ${queue} is open, so its jobs wait until a probe succeeds.`,
};

const MOST_NAMED = 3;

/** Tells the user that retries were made due, and what keeps them from starting. Without `queue`, any queue may. */
export async function tellRetried(what: string, queue: string | undefined, more = ''): Promise<void> {
  // The action is done, so a failure to find out more is no failure of it.
  const stats = await call('GET /admin/dlq/stats', { input: { queue } }).catch(() => undefined);
  if (stats?.held_queues.length === 0) return toast(`Retrying ${what} now.${more}`);
  const waits = stats?.held_queues.slice(0, MOST_NAMED).map((held) => ` ${WAITS[held.reason](held.queue)}`) ?? [];
  toast(`Made ${what} due.${waits.join('')}${more}`, { tone: 'warning' });
}
