import { expect, it } from 'vitest';
import { RepriseError } from '../../../src/index.ts';
import { INSIDE } from '../../../src/library/reprise.ts';
import { claimedRows, toClaimed } from '../../../src/store/queries/jobs/claimed-jobs.ts';
import { CLAIM_BYTES } from '../../../src/store/queries/jobs/claims.ts';
import { renewLeases } from '../../../src/store/queries/jobs/leases.ts';
import { describeEachStore } from '../../support/stores.ts';
import { idsOf, openInstance, range } from '../instance.ts';
import { LEASE_MS, publicId } from '../manual-worker.ts';
import { jobIn, watchRuns } from '../situations.ts';

describeEachStore('Claims', (store) => {
  it('gives each of eight claimers no more than its limit, and no job twice', async () => {
    const first = await openInstance(store);
    const claimers = await Promise.all(range(8).map(() => first.another()));
    const ids = idsOf(await first.reprise.queue('mail').addMany(range(500)));
    const claims: string[][] = [];
    await Promise.all(
      claimers.map(async ({ worker }) => {
        for (let jobs = await worker.claim('mail', 7); jobs.length > 0; jobs = await worker.claim('mail', 7)) {
          claims.push(jobs.map(publicId));
        }
      }),
    );
    expect(Math.max(...claims.map(({ length }) => length))).toBe(7);
    expect(claims.flat().sort()).toEqual(ids.sort());
    expect(await first.dlq.stats()).toMatchObject({ queued: 0, running: 500 });
  });

  it('reads the same jobs whatever kind it expects', async () => {
    const instance = await openInstance(store);
    const { store: database } = instance.reprise[INSIDE].engine.runtime;
    const { claimed } = await jobIn(instance, 'running');
    await instance.reprise.queue('placed').add(1, { group: 'acme' });
    const leased = [claimed, await instance.worker.claimOne('placed')];
    for (const situation of ['retrying in flight', 'replaying in flight', 'discarded in flight'] as const)
      leased.push((await jobIn(instance, situation, { priority: 'low' })).claimed);

    for (const job of leased) {
      const reads = (['other', 'plain', 'placed'] as const).map((usual) =>
        claimedRows(database.dialect, job.token, usual),
      );
      const [full, plain, placed] = (await database.read(reads)).map((rows) => toClaimed(rows, job, job));
      expect(full).toMatchObject([{ id: job.id }]);
      expect([plain, placed]).toStrictEqual([full, full]);
    }
  });

  it('caps a claim in bytes', async () => {
    const { reprise, worker } = await openInstance(store);
    const megabyte = 'x'.repeat(2 ** 20 - 2);
    const most = CLAIM_BYTES / 2 ** 20;
    for (const _ of range(most + 2)) await reprise.queue('mail').add(megabyte);
    expect((await worker.claim('mail')).length).toBe(most);
    expect((await worker.claim('mail')).length).toBe(2);
  });

  it('gives nothing from a paused queue, in any process, until it is resumed', async () => {
    const { reprise, another } = await openInstance(store);
    const { worker } = await another();
    await reprise.queue('mail').pause();
    await reprise.queue('mail').add(1);
    await reprise.queue('sms').add(2);
    expect(await worker.claim('mail')).toEqual([]);
    expect(await worker.claim('sms')).toMatchObject([{ payload: '2' }]);
    await reprise.queue('mail').resume();
    expect(await worker.claim('mail')).toMatchObject([{ payload: '1', attempts: 0 }]);
  });

  it('leaves a job in a queue that nobody serves waiting, with its attempts intact', async () => {
    const instance = await openInstance(store);
    const runs = watchRuns(instance, 'served');
    const { id } = await instance.reprise.queue('unserved').add(1);
    await instance.reprise.advance('365d');
    expect(runs).toEqual([]);
    expect(await instance.reprise.job(id)).toMatchObject({ status: 'queued', attempts: 0 });
  });

  it('keeps a lease to its last millisecond, and for longer when it is renewed', async () => {
    const instance = await openInstance(store);
    const { reprise, clock, engine } = instance;
    const { id, claimed } = await jobIn(instance, 'running');
    await reprise.advance(LEASE_MS - 1);
    await renewLeases(engine.runtime.store, [{ token: claimed.token, until: clock.now() + LEASE_MS }]);
    await reprise.advance(LEASE_MS - 1);
    expect(await reprise.job(id)).toMatchObject({ status: 'running', history: [] });
    await reprise.advance(1);
    expect(await reprise.job(id)).toMatchObject({ status: 'queued', history: [{ outcome: 'lease_lost' }] });
  });

  it('records a lost lease once, however many processes notice it', async () => {
    const instance = await openInstance(store);
    const others = await Promise.all(range(4).map(() => instance.another()));
    const { id } = await jobIn(instance, 'retrying in flight');
    instance.clock.skip(LEASE_MS);
    await Promise.all(others.map(({ engine }) => engine.recoverLeases()));
    expect(await instance.dlq.get(id)).toMatchObject({
      status: 'retrying',
      retriesUsed: 0,
      history: [{ outcome: 'failed' }, { outcome: 'lease_lost', durationMs: LEASE_MS }],
    });
  });

  it.each(['succeed', 'fail'] as const)('ignores a worker that comes back to %s after a takeover', async (late) => {
    const instance = await openInstance(store);
    const { reprise, worker } = instance;
    const { id, claimed: stale } = await jobIn(instance, 'running');
    await reprise.advance(LEASE_MS);
    const fresh = await worker.claimOne('running');
    expect(fresh.token).not.toBe(stale.token);
    await worker[late](stale);
    expect(await reprise.job(id)).toMatchObject({ status: 'running', attempts: 1 });
    await worker.succeed(fresh);
    await worker[late](stale);
    expect(await reprise.job(id)).toMatchObject({
      status: 'succeeded',
      history: [{ outcome: 'lease_lost' }, { outcome: 'succeeded' }],
    });
    expect(await reprise.dlq.stats()).toMatchObject({ succeeded: 1, queued: 0, total: 0 });
  });

  it('writes the other outcomes of a batch that holds a stale one', async () => {
    const { reprise, dlq, worker } = await openInstance(store);
    await reprise.queue('mail').addMany(range(5));
    const jobs = await worker.claim('mail');
    await Promise.all(jobs.slice(2, 3).map((job) => worker.succeed(job)));
    await Promise.all(jobs.map((job) => worker.fail(job)));
    expect(await dlq.stats()).toMatchObject({ succeeded: 1, retrying: 4, running: 0 });
  });

  it('counts an outcome once when the reply to its commit is lost', async () => {
    let loseReply = false;
    const instance = await openInstance(store, {
      wrap: (driver) => ({
        ...driver,
        async run(mode, statements) {
          const results = await driver.run(mode, statements);
          if (!loseReply || !statements.some(({ mustMatch }) => mustMatch)) return results;
          loseReply = false;
          throw new RepriseError('unavailable', 'The connection was lost.');
        },
      }),
    });
    const { id, claimed } = await jobIn(instance, 'running');
    loseReply = true;
    await instance.worker.fail(claimed);
    expect(instance.backgroundErrors.splice(0)).toMatchObject([{ code: 'unavailable' }]);
    expect(await instance.dlq.get(id)).toMatchObject({ attempts: 1, history: [{ outcome: 'failed' }] });
    expect(await instance.dlq.stats()).toMatchObject({ retrying: 1, queued: 0 });
  });

  it('dead-letters a job at its fourth lost lease, if it was alone', async () => {
    const instance = await openInstance(store);
    const { reprise, dlq, worker } = instance;
    const { id } = await jobIn(instance, 'running');
    await reprise.advance(LEASE_MS);
    await worker.claimOne('running');
    for (const _ of range(2)) {
      await reprise.advance(LEASE_MS);
      expect(await worker.claim('running')).toEqual([]);
      await worker.claimOne('running', true);
    }
    await reprise.advance(LEASE_MS);
    expect(await dlq.get(id)).toMatchObject({
      status: 'pending',
      reason: 'crash_loop',
      errorCode: 'crash_loop',
      attempts: 4,
      retriesUsed: 0,
      messageId: 'running',
    });
  });
});
