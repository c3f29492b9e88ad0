import { newLease } from '../store/queries/claims.ts';
import { claimAbandoned } from '../store/queries/leases.ts';
import type { Crew } from './queue-runner.ts';
import type { Runtime } from './runtime.ts';

/** Ample time to write down the losses. If this process dies first, another takes over in turn. */
const TAKEOVER_MS = 10_000;

/** Records a lost lease for each job whose worker has gone silent, in any queue, and so puts the job back. */
export async function recoverLeases({ store, queues }: Runtime, { recorder, leases }: Crew): Promise<void> {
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
