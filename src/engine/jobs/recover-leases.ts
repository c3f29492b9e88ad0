import type { Result } from '../../core/jobs/decide-outcome.ts';
import { claimAbandoned } from '../../store/queries/jobs/leases.ts';
import { LEASE_LAPSED, lapsedResult } from '../pull/pull-results.ts';
import type { Runtime } from '../runtime.ts';
import type { WorkerServices } from './worker-services.ts';

/**
 * The length of the lease under which the losses are recorded. If this process dies first, another recovers the jobs.
 */
const TAKEOVER_MS = 10_000;

/**
 * Finds the jobs whose lease has expired, in all queues, and records the lost lease. That puts each job back in its
 * queue, or makes it a dead letter if it keeps crashing its worker. On a pull queue, the attempt has failed.
 */
export async function recoverLeases(runtime: Runtime, services: WorkerServices): Promise<void> {
  const { store, queues } = runtime;
  const { recorder, leases } = services;
  for (;;) {
    const jobs = await claimAbandoned(store, TAKEOVER_MS, leases.tokens);
    if (jobs.length === 0) return;
    const endedAt = store.now();
    await Promise.all(
      jobs.map(async (claimed) => {
        const { queue, payload, extras, claimedAt, blame } = claimed;
        const timing = { startedAt: claimedAt, endedAt, notes: null };
        const definition = await queues.definitionOf(queue);
        const result: Result = definition.pull
          ? lapsedResult(runtime, definition, claimed, endedAt)
          : { kind: 'lease_lost', timing, blame: blame ?? 0 };
        // A lapse says that a worker has gone, and nothing about the receiver, so only a timeout goes to the breaker.
        if (result.kind === 'failed' && result.failure.detail !== LEASE_LAPSED) services.onPullTimeout(claimed, result);
        await new Promise((done) => recorder.record({ claimed, payload, extras, result, definition, done }));
      }),
    );
  }
}
