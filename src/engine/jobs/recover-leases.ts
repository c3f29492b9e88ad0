import { newLease } from '../../store/queries/jobs/claims.ts';
import { claimAbandoned } from '../../store/queries/jobs/leases.ts';
import type { Runtime } from '../runtime.ts';
import type { WorkerServices } from './queue-runner.ts';

/**
 * The length of the lease under which the losses are recorded. If this process dies first, another recovers the jobs.
 */
const TAKEOVER_MS = 10_000;

/**
 * Finds the jobs whose lease has expired, in all queues, and records the lost lease. That puts each job back in its
 * queue, or makes it a dead letter if it keeps crashing its worker.
 */
export async function recoverLeases({ store, queues }: Runtime, { recorder, leases }: WorkerServices): Promise<void> {
  for (;;) {
    const jobs = await claimAbandoned(store, newLease(store, TAKEOVER_MS), leases.tokens);
    if (jobs.length === 0) return;
    const endedAt = store.now();
    await Promise.all(
      jobs.map(async (claimed) => {
        const { queue, payload, extras, claimedAt, blame } = claimed;
        const timing = { startedAt: claimedAt, endedAt, notes: null };
        const result = { kind: 'lease_lost', timing, blame: blame ?? 0 } as const;
        const definition = await queues.definitionOf(queue);
        await new Promise((done) => recorder.record({ claimed, payload, extras, result, definition, done }));
      }),
    );
  }
}
