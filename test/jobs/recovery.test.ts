import sql from 'sql-template-tag';
import { expect, it } from 'vitest';
import { INSIDE } from '../../src/library/reprise.ts';
import { claimFreely } from '../../src/store/queries/flow/gates.ts';
import { newLease } from '../../src/store/queries/jobs/claims.ts';
import { ORDINARY_LANES } from '../../src/store/queries/jobs/lanes.ts';
import { TestClock } from '../../src/testing/test-clock.ts';
import { expireLeases } from '../support/expire-leases.ts';
import { historyOf, openOnClock, untilAborted, waitForJob } from '../support/live-reprise.ts';
import { describeEachAddressableStore } from '../support/stores.ts';
import { waitFor } from '../support/wait-for.ts';

describeEachAddressableStore('Recovery', (store) => {
  /** An instance with one job in each queue, left under a lease as by a crash. */
  async function afterCrash(...queues: string[]) {
    const { reprise, errors } = await openOnClock(await store.create(), new TestClock(), { lease: 500 });
    const { store: database } = reprise[INSIDE].engine.runtime;
    const ids = [];
    for (const queue of queues) {
      ids.push((await reprise.queue(queue).add('job')).id);
      await claimFreely(database, newLease(database, 1), { queue, limit: 1, lanes: ORDINARY_LANES });
    }
    return { reprise, errors, database, ids: ids as [string, string] };
  }

  it('goes on while a chore keeps failing', async () => {
    const { reprise, errors, database, ids } = await afterCrash('work');
    await database.write([{ sql: sql`insert into reprise_activity (id, lines) values (-1, 'not JSON')` }]);
    await waitFor(() => expect(errors).toHaveLength(1));
    await expireLeases(reprise);
    reprise.queue('work').work(() => {});
    await waitForJob(reprise, ids[0], { status: 'succeeded', history: historyOf('lease_lost', 'succeeded') });
    expect(errors).toEqual([expect.any(SyntaxError)]);
    expect(await reprise.isReady()).toBe(true);
  });

  it('is not held up in one queue by a suspect that never returns in another', async () => {
    const { reprise, ids } = await afterCrash('stuck', 'quick');
    await expireLeases(reprise);
    await new Promise((started) =>
      reprise.queue('stuck').work((job) => {
        started(job.id);
        return untilAborted(job);
      }),
    );
    reprise.queue('quick').work(() => {});
    await waitForJob(reprise, ids[1], { status: 'succeeded' });
    expect(await reprise.job(ids[0])).toMatchObject({ status: 'running' });
  });
});
