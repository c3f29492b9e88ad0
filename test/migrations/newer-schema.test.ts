import sql from 'sql-template-tag';
import { expect, it } from 'vitest';
import { INSIDE } from '../../src/library/reprise.ts';
import { SCHEMA_VERSION } from '../../src/store/migrate.ts';
import type { Store } from '../../src/store/store.ts';
import { openInstance, refusal } from '../conformance/instance.ts';
import { gate, openFresh, waitForJob } from '../support/live-reprise.ts';
import { describeEachAddressableStore, describeEachStore } from '../support/stores.ts';
import { waitFor } from '../support/wait-for.ts';

function migrateAhead(store: Store) {
  return store.write([{ sql: sql`insert into reprise_migrations (version) values (${SCHEMA_VERSION + 1})` }]);
}

describeEachStore('Once the schema is newer than it knows, a process', (store) => {
  it('claims nothing, even before it has noticed, and each tick says why', async () => {
    const { reprise, engine, worker } = await openInstance(store);
    await reprise.queue('work').add(1);
    await migrateAhead(engine.runtime.store);
    expect(await worker.claim('work')).toEqual([]);
    for (const _ of [1, 2]) await expect(reprise.tick()).rejects.toMatchObject(refusal('newer_schema'));
  });
});

describeEachAddressableStore('Once the schema is newer than it knows, a running process', (store) => {
  it('says why once, is not ready, leaves the workers, and still records the job that was running', async () => {
    const { reprise } = await openFresh(store);
    const errors: unknown[] = [];
    reprise.on('error', (error) => errors.push(error));
    const [started, finish] = [gate(), gate()];
    const queue = reprise.queue('work');
    queue.work(() => {
      started.open();
      return finish.opened;
    });
    const running = await queue.add('running');
    await started.opened;
    await waitFor(async () => expect((await reprise.dlq.workers()).total).toBe(1));

    await migrateAhead(reprise[INSIDE].engine.runtime.store);
    const later = await queue.add('later');
    await waitFor(async () => expect((await reprise.dlq.workers()).total).toBe(0));
    expect(await reprise.isReady()).toBe(false);
    finish.open();
    await waitForJob(reprise, running.id, { status: 'succeeded' });
    expect(await reprise.job(later.id)).toMatchObject({ status: 'queued', attempts: 0 });
    expect(errors).toMatchObject([
      { code: 'newer_schema', message: expect.stringMatching(/stopped running jobs.*Upgrade/) },
    ]);
  });
});
