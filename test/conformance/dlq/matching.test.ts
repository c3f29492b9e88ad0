import { expect, it } from 'vitest';
import { type Filter, RepriseError } from '../../../src/index.ts';
import { describeEachStore } from '../../support/stores.ts';
import { idsOf, openInstance, range, refusal, START } from '../instance.ts';
import { addEntries, failing, jobIn, jobsInEverySituation, watchRuns } from '../situations.ts';

describeEachStore('Acting on everything that matches', (store) => {
  it('changes nothing until the right count is confirmed, and audits every call', async () => {
    const instance = await openInstance(store);
    const dlq = instance.dlq.as('on-call');
    await addEntries(instance, 'mail', 3);
    await addEntries(instance, 'sms', 1);
    const filter = { queue: 'mail' };
    expect(await dlq.replayMatching({ filter, dryRun: true, confirmCount: 3 })).toEqual({
      matched: 3,
      dryRun: true,
      maxPerRequest: 50_000,
      asOf: new Date(START),
    });
    await expect(dlq.replayMatching({ filter })).rejects.toMatchObject(refusal('invalid_input'));
    for (const confirmCount of [2, 4]) {
      await expect(dlq.replayMatching({ filter, confirmCount })).rejects.toMatchObject(
        refusal('count_mismatch', { matched: 3 }),
      );
    }
    expect(await dlq.stats()).toMatchObject({ pending: 4 });

    const { replayId, ...counts } = await dlq.replayMatching({ filter, confirmCount: 3 });
    expect(counts).toEqual({ matched: 3, queued: 3, remaining: 0 });
    expect(await dlq.search({ status: 'retrying', replayId: replayId ?? '' })).toMatchObject({ total: 3 });
    const call = { actor: 'on-call', action: 'replay_matching', filter };
    expect((await dlq.audit()).items.reverse()).toMatchObject([
      { ...call, outcome: 'dry_run', count: 3 },
      { ...call, outcome: 'refused', count: 0 },
      { ...call, outcome: 'refused', count: 3 },
      { ...call, outcome: 'refused', count: 3 },
      { ...call, outcome: 'done', count: 3, targets: [replayId] },
    ]);
  });

  it.each([
    ['replay', undefined, { matched: 1, queued: 1 }, { pending: 0, retrying: 4 }],
    ['replay', 'all', { matched: 1, queued: 1 }, { pending: 0, discarded: 2 }],
    ['discard', undefined, { matched: 1, discarded: 1 }, { discarded: 3, retrying: 3 }],
    ['discard', 'all', { matched: 4, discarded: 4 }, { discarded: 6, replaying: 2, queued: 1 }],
    ['restore', undefined, { matched: 2, restored: 2 }, { discarded: 0, pending: 3 }],
    ['remove', 'resolved', { matched: 1, removed: 1 }, { resolved: 0, total: 8 }],
    ['remove', 'all', { matched: 9, removed: 6, remaining: 3 }, { total: 3, succeeded: 1 }],
  ] as const)('%s with the status %s takes only what it should', async (verb, status, result, stats) => {
    const instance = await openInstance(store);
    await jobsInEverySituation(instance);
    const answer = await instance.dlq[`${verb}Matching`]({ filter: { status }, confirmCount: result.matched });
    expect(answer).toMatchObject({ remaining: 0, ...result });
    expect(await instance.dlq.stats()).toMatchObject(stats);
    expect((await instance.dlq.audit({ limit: 1 })).items).toMatchObject([{ action: `${verb}_matching` }]);
  });

  it('lets a discard be undone without restoring what others discarded', async () => {
    const instance = await openInstance(store);
    const { dlq } = instance;
    await addEntries(instance, 'mail', 4);
    const [earlier, byId] = idsOf((await dlq.search()).events);
    await dlq.discard(earlier);
    expect((await dlq.discardMany([earlier, byId])).results).toEqual([
      { id: earlier, ok: true, status: 'discarded', version: 3, unchanged: true },
      { id: byId, ok: true, status: 'discarded', version: 2 },
    ]);
    const { auditId } = await dlq.discardMatching({ confirmCount: 2 });
    expect(await dlq.search({ status: 'all', auditId: 'nonsense' })).toMatchObject({ total: 0 });
    expect(await dlq.restoreMatching({ filter: { auditId }, confirmCount: 2 })).toMatchObject({ restored: 2 });
    expect(idsOf((await dlq.search({ status: 'discarded' })).events)).toEqual([earlier, byId]);
  });

  it('refuses a status that the action does not take, a misspelt filter and an unknown replay', async () => {
    const instance = await openInstance(store);
    const { dlq } = instance;
    await addEntries(instance, 'mail', 1);
    for (const [verb, filter] of [
      ['replay', { status: 'pending,discarded' }],
      ['discard', { status: 'resolved' }],
      ['restore', { status: 'pending' }],
      ['remove', {}],
      ['discard', { qeue: 'sms' } as Filter],
    ] as const) {
      await expect(dlq[`${verb}Matching`]({ filter, confirmCount: 1 })).rejects.toMatchObject(refusal('invalid_input'));
    }
    await expect(dlq.replayMatching({ confirmCount: 1, replayId: 'replay_999' })).rejects.toMatchObject(
      refusal('not_found'),
    );
    expect(await dlq.stats()).toMatchObject({ pending: 1 });
    expect(await dlq.audit()).toMatchObject({ total: 6, items: Array(6).fill({ outcome: 'refused', count: 0 }) });
  });

  it('starts no replay when nothing matches', async () => {
    const { dlq } = await openInstance(store);
    expect(await dlq.replayMatching({ confirmCount: 0 })).toEqual({
      matched: 0,
      queued: 0,
      remaining: 0,
      replayId: null,
    });
  });

  it.each(['replay', 'discard'] as const)('%s with asOf keeps out later entries and accepts fewer', async (verb) => {
    const instance = await openInstance(store);
    const { dlq, clock } = instance;
    const [first = ''] = await addEntries(instance, 'mail', 3);
    const act = (request: object) => dlq[`${verb}Matching`](request);
    const { asOf } = await dlq[`${verb}Matching`]({ dryRun: true });
    clock.skip(1);
    const later = await addEntries(instance, 'mail', 5);
    await dlq.remove(first);
    await expect(act({ asOf, confirmCount: 1 })).rejects.toMatchObject(refusal('count_mismatch', { matched: 2 }));
    expect(await act({ asOf, confirmCount: 3 })).toMatchObject({ matched: 2, remaining: 0 });
    expect(idsOf((await dlq.search()).events).reverse()).toEqual(later);
  });

  it('with asOf, is not stopped by older entries that have run out of retries since the dry run', async () => {
    const instance = await openInstance(store);
    const { dlq, worker, clock } = instance;
    await addEntries(instance, 'mail', 2);
    const { id, claimed } = await jobIn(instance, 'retrying in flight');
    const { asOf, matched } = await dlq.discardMatching({ dryRun: true });
    clock.skip(1);
    await worker.fail(claimed, 'permanent');
    expect(await dlq.discardMatching({ asOf, confirmCount: matched })).toMatchObject({ discarded: 2 });
    expect(idsOf((await dlq.search()).events)).toEqual([id]);
  });

  it('with asOf, is not stopped by a failure that happened before the dry run and was written after it', async () => {
    const instance = await openInstance(store);
    const { dlq, worker, clock, engine } = instance;
    await addEntries(instance, 'mail', 2);
    const { claimed } = await jobIn(instance, 'running');
    const failure = engine.runtime.failures.read(
      'running',
      'permanent',
      { message: 'Gone', detail: null, stack: null },
      null,
    );
    const timing = { startedAt: START, endedAt: START, notes: null };
    const { asOf, matched } = await dlq.replayMatching({ dryRun: true });
    clock.skip(1);
    await worker.settle(claimed, { kind: 'failed', failure, timing, retryAfterMs: null });
    expect(await dlq.replayMatching({ asOf, confirmCount: matched })).toMatchObject({ queued: 2 });
  });

  it('moves each of 5,000 entries once when they fail again at once', async () => {
    const instance = await openInstance(store);
    const { dlq, reprise, clock } = instance;
    const ids = await addEntries(instance, 'mail', 5000);
    const runs = watchRuns(instance, 'mail', failing);
    const { asOf } = await dlq.replayMatching({ dryRun: true });
    clock.skip(1);
    const request = { asOf, confirmCount: 5000, rate: 100_000 };
    expect(await dlq.replayMatching(request)).toMatchObject({ queued: 5000 });
    await reprise.advance('1d');
    expect(await dlq.replayMatching(request)).toMatchObject({ queued: 0 });
    expect(idsOf(runs).sort()).toEqual(ids.sort());
    expect(await dlq.stats()).toMatchObject({ pending: 5000, retrying: 0 });
  });

  it('takes the oldest 50,000, and lets the rest join the same replay', { timeout: 180_000 }, async () => {
    const instance = await openInstance(store);
    const { dlq, clock } = instance;
    clock.skip('1s');
    await addEntries(instance, 'old', 50_000);
    clock.skip('1s');
    const newest = await addEntries(instance, 'new', 3);
    const first = await dlq.replayMatching({ confirmCount: 50_003 });
    expect(first).toMatchObject({ matched: 50_003, queued: 50_000, remaining: 3 });
    expect(idsOf((await dlq.search()).events).reverse()).toEqual(newest);
    const replayId = first.replayId ?? '';
    expect(await dlq.replayMatching({ confirmCount: 3, replayId })).toMatchObject({ queued: 3, replayId });
    expect(await dlq.search({ status: 'retrying', replayId })).toMatchObject({ total: 50_003 });
  });

  it('lets only one of several operators who confirm the same count act on it', async () => {
    const instance = await openInstance(store);
    const operators = await Promise.all(range(3).map(() => instance.another()));
    await addEntries(instance, 'mail', 1200);
    const answers = await Promise.all(
      operators.map(({ dlq }) =>
        dlq.replayMatching({ confirmCount: 1200 }).then(
          ({ queued }) => queued,
          ({ code }) => code,
        ),
      ),
    );
    expect(answers.sort()).toEqual([1200, 'count_mismatch', 'count_mismatch']);
    expect(await instance.dlq.stats()).toMatchObject({ retrying: 1200, pending: 0 });
  });

  it('finishes in another process what a dead one recorded, but for an entry replayed meanwhile', async () => {
    const instance = await openInstance(store);
    const { dlq, worker, reprise } = instance;
    const last = (await addEntries(instance, 'mail', 2100)).at(-1) ?? '';
    const dying = await instance.another({
      wrap: (driver) => ({
        ...driver,
        async run(mode, statements) {
          const chunk = statements.find(({ name }) => name === 'takeBulkChunk');
          if (chunk && chunk.sql.values[1] !== 0) throw new RepriseError('unavailable', 'The process has died.');
          return driver.run(mode, statements);
        },
      }),
    });
    await expect(dying.dlq.replayMatching({ confirmCount: 2100 })).rejects.toThrow('The process has died.');
    expect(await dlq.stats()).toMatchObject({ retrying: 2000, pending: 100 });
    await dlq.replay(last);
    await worker.fail(await worker.claimOne('mail'));
    await reprise.advance('10s');
    expect(await dlq.stats()).toMatchObject({ retrying: 2099, pending: 1 });
    expect(idsOf((await dlq.search()).events)).toEqual([last]);
  });
});
