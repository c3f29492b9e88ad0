import { readdirSync, readFileSync } from 'node:fs';
import { raw } from 'sql-template-tag';
import { expect, it } from 'vitest';
import { pruneBulkActions, pruneSucceeded } from '../../../src/store/queries/jobs/prune.ts';
import { describeEachStore } from '../../support/stores.ts';
import { HOUR, type Instance, idsOf, openInstance, range } from '../instance.ts';
import { LEASE_MS } from '../manual-worker.ts';
import { addEntries, EVERY_SITUATION, jobIn, jobsInEverySituation, watchRuns } from '../situations.ts';

const MIGRATIONS = new URL('../../../src/store/migrations/', import.meta.url);

/** These describe the installation, its charts and what its operators did. Every other table counts as job data. */
const NOT_ABOUT_JOBS = [
  'counters',
  'settings',
  'queues',
  'key_paths',
  'audit',
  'audit_targets',
  'audit_blocks',
  'audit_values',
  'replays',
  'bulk_actions',
  'gates',
  'workers',
  'activity',
  'rollups',
];

/** Every table's rows, by its name. */
async function readTables({ engine }: Instance) {
  const tables = readdirSync(MIGRATIONS)
    .flatMap((file) => [...readFileSync(new URL(file, MIGRATIONS), 'utf8').matchAll(/create table reprise_(\w+)/g)])
    .map(([, name = '']) => name);
  const rows = await engine.runtime.store.scan(tables.map((name) => ({ sql: raw(`select * from reprise_${name}`) })));
  return Object.fromEntries(tables.map((name, index) => [name, rows[index] ?? []]));
}

/** The tables about jobs that hold any row. */
async function tablesInUse(instance: Instance) {
  return Object.entries(await readTables(instance))
    .flatMap(([name, rows]) => (rows.length > 0 && !NOT_ABOUT_JOBS.includes(name) ? [name] : []))
    .sort();
}

describeEachStore('Removal', (store) => {
  it('takes the plans of bulk actions a day after them, but for the latest and the unfinished', async () => {
    const instance = await openInstance(store);
    const { reprise, dlq, clock, engine } = instance;
    const { store: database } = engine.runtime;
    const act = () => dlq.discardMatching({ filter: {}, confirmCount: 0 });
    const kept = async () => (await readTables(instance)).bulk_actions?.map((row) => Object(row).id).sort();
    for (const _ of range(3)) await act();
    await reprise.drain();
    expect(await kept()).toEqual([1, 2, 3]);
    await database.write([{ sql: raw(`insert into reprise_bulk_chunks values (2, 0, '[]')`) }]);
    clock.skip(25 * HOUR);
    await pruneBulkActions(database);
    expect(await kept()).toEqual([2, 3]);
    await act();
    await reprise.drain();
    expect(await kept()).toEqual([4]);
  });

  it('leaves no row of a job in any table', async () => {
    const instance = await openInstance(store);
    const { reprise, dlq, clock } = instance;
    const ids = await jobsInEverySituation(instance, { key: 'k' });
    expect(await tablesInUse(instance)).toEqual(expect.arrayContaining(['jobs', 'errors', 'search_hashes', 'keys']));
    clock.skip(LEASE_MS);
    await dlq.removeMany(Object.values(ids));
    // These hold only ids, counts and deduplication keys, which upkeep clears.
    expect(await tablesInUse(instance)).toEqual(['keys', 'replay_events', 'successes', 'tallies']);
    watchRuns(instance, 'succeeded');
    await reprise.advance('7d');
    expect(await tablesInUse(instance)).toEqual([]);
    expect((await dlq.audit({ limit: 1 })).items).toMatchObject([{ action: 'remove', targets: Object.values(ids) }]);
  });

  it('keeps a shared error until its last job is gone, and stores it again when it recurs', async () => {
    const instance = await openInstance(store);
    const { dlq, reprise } = instance;
    const [kept = '', ...others] = await addEntries(instance, 'mail', 150);
    await dlq.removeMany(others);
    expect(await dlq.get(kept)).toMatchObject({ error: 'Down', history: [{ error: 'Down' }] });
    await dlq.removeMatching({ filter: { status: 'pending' }, confirmCount: 1 });
    await reprise.drain();
    expect(await tablesInUse(instance)).toEqual([]);
    await addEntries(instance, 'mail', 1);
    expect(await dlq.search()).toMatchObject({ events: [{ error: 'Down' }] });
  });

  it("leaves none of a job's payloads or error text behind, whether its cause is its own or shared", async () => {
    const instance = await openInstance(store);
    const { reprise, dlq, worker } = instance;
    const fail = (message: string) => reprise.queue('mail').addFailed('private', { message, permanent: true });
    const ids = idsOf([await fail('No mailbox for private person'), await fail('Refused "private"')]);
    await dlq.replay(ids[0] ?? '', { payload: 'private too' });
    await worker.fail(await worker.claimOne('mail'));
    await reprise.queue('mail').addFailed(1, { message: 'Refused "another"' });
    expect(JSON.stringify(await readTables(instance))).toContain('private');
    await dlq.removeMany(ids);
    expect(JSON.stringify(await readTables(instance))).not.toContain('private');
    expect((await dlq.causes()).items).toMatchObject([{ pattern: 'Refused "<value>"', count: 1 }]);
  });

  it('shows a cause again when a process that still remembers it meets it after its removal', async () => {
    const instance = await openInstance(store);
    const other = await instance.another();
    await instance.dlq.removeMany(await addEntries(other, 'mail', 1));
    const [id] = await addEntries(other, 'mail', 1);
    expect((await instance.dlq.causes()).items).toMatchObject([{ pattern: 'Down', count: 1, sample: { id } }]);
  });

  it('frees the key of a removed job, unless it is held for a time', async () => {
    const { reprise, dlq } = await openInstance(store);
    const queue = reprise.queue('mail');
    const added = [await queue.add(1, { key: 'free' }), await queue.add(1, { key: 'held', keyFor: '1h' })];
    await dlq.removeMany(idsOf(added));
    expect(await queue.add(1, { key: 'free' })).toMatchObject({ duplicate: false });
    expect(await queue.add(1, { key: 'held' })).toMatchObject({ duplicate: true });
  });
});

describeEachStore('Retention', (store) => {
  it('prunes only jobs that never failed, 7 days after they succeed', async () => {
    const instance = await openInstance(store);
    const { reprise, dlq } = instance;
    const ids = await jobsInEverySituation(instance);
    for (const queue of EVERY_SITUATION) {
      watchRuns(instance, queue);
      await dlq.pauseQueue(queue);
    }
    await reprise.advance(7 * 24 * HOUR - 1);
    expect(await reprise.job(ids.succeeded)).not.toBeNull();
    await reprise.advance(1);
    expect(await reprise.job(ids.succeeded)).toBeNull();
    await reprise.advance('3650d');
    const { succeeded: _, ...kept } = ids;
    expect(idsOf((await dlq.jobs()).items).reverse()).toEqual(Object.values(kept));
    expect(await dlq.stats()).toMatchObject({ succeeded: 0, total: 9 });
  });

  it('forgets a cause that has been quiet for 7 days, unless it has entries that are not resolved', async () => {
    const instance = await openInstance(store);
    const { reprise, dlq } = instance;
    for (const situation of ['resolved', 'pending', 'discarded'] as const) await jobIn(instance, situation);
    const queues = async () => (await dlq.causes({ status: 'all' })).items.map(({ queue }) => queue).sort();
    await reprise.advance('6d');
    expect(await queues()).toEqual(['discarded', 'pending', 'resolved']);
    await reprise.advance('2d');
    expect(await queues()).toEqual(['discarded', 'pending']);
  });

  it("follows each queue's own retention", async () => {
    const { reprise, dlq } = await openInstance(store, { retention: HOUR });
    for (const queue of [reprise.queue('brief'), reprise.queue('long', { retention: '30d' })]) {
      queue.work(() => {});
      await queue.add(1);
    }
    await reprise.advance('29d');
    expect(await dlq.jobs()).toMatchObject({ items: [{ queue: 'long' }], total: 1 });
  });

  it('prunes resolved entries only when asked to, counting from when they were resolved', async () => {
    const instance = await openInstance(store, { resolvedRetention: HOUR });
    const { reprise, dlq } = instance;
    const { id } = await jobIn(instance, 'pending');
    watchRuns(instance, 'pending');
    await reprise.advance('30d');
    await dlq.replay(id);
    await reprise.advance(HOUR - 1);
    expect(await dlq.get(id)).toMatchObject({ status: 'resolved' });
    // Pruning runs again within a hundredth of the retention time.
    await reprise.advance(HOUR / 100);
    await reprise.drain();
    expect(await tablesInUse(instance)).toEqual([]);
  });

  it('prunes a backlog in small batches, from several processes, while other jobs run', async () => {
    const instance = await openInstance(store);
    const { reprise, dlq, clock, engine } = instance;
    const other = await instance.another();
    const runs = [watchRuns(instance, 'mail'), watchRuns(other, 'mail')];
    await reprise.queue('mail').addMany(range(6000));
    await reprise.drain();
    clock.skip('7d');
    await pruneSucceeded(engine.runtime.store, [{ queue: 'mail', until: clock.now() }]);
    const { succeeded } = await dlq.stats();
    expect(succeeded).toBeGreaterThanOrEqual(3000);
    expect(succeeded).toBeLessThan(6000);
    await reprise.queue('mail').addMany(range(100));
    await Promise.all([reprise.drain(), other.reprise.drain()]);
    expect(runs.flat()).toHaveLength(6100);
    expect(await dlq.stats()).toMatchObject({ succeeded: 100 });
    expect((await dlq.jobs({ limit: 200 })).items).toHaveLength(100);
  });
});
