import { HEALTHY } from '../../core/flow/breaker.ts';
import { breakerUnused } from '../../core/notifications/notices.ts';
import { readGatesWithoutJobs, writeBreaker } from '../../store/queries/flow/gates.ts';
import { notifyStatements } from '../../store/queries/notifications/notify.ts';
import type { Runtime } from '../runtime.ts';

/**
 * Closes each open breaker whose probe is due but whose queue is empty. Without a job to send as a probe, the breaker
 * would otherwise stay open.
 */
export async function closeUnusedBreakers({ store, events }: Runtime): Promise<void> {
  for (const [queue, gate] of await readGatesWithoutJobs(store)) {
    if (gate.breaker.probeAt > store.now()) continue;
    const notice = await notifyStatements(store, [breakerUnused(queue)]);
    const { written } = await writeBreaker(store, queue, gate, HEALTHY, notice);
    if (written) events.emit('breaker', { queue, state: 'closed' });
  }
}
