import { newLease } from '../../store/queries/jobs/claims.ts';
import { claimAbandoned } from '../../store/queries/jobs/leases.ts';
import type { Runtime } from '../runtime.ts';
import type { WorkerServices } from './queue-runner.ts';

/** Ample time to write down the losses. If this process dies first, another takes over in turn. */
const TAKEOVER_MS = 10_000;

/** Records a lost lease for each job whose worker has gone silent, in any queue, and so puts the job back. */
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
