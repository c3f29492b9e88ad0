import sql from 'sql-template-tag';
import { expect, it } from 'vitest';
import { describeEachStore } from '../../support/stores.ts';
import { HOUR, MINUTE, openInstance, refusal } from '../instance.ts';
import { addEntries, jobIn, watchRuns } from '../situations.ts';

describeEachStore('The undo of a discard', (store) => {
  it.each(['queued', 'retrying', 'held by a replay', 'pending', 'replaying'] as const)(
    'puts a job that was %s back as it was, by id and by the audit record',
    async (situation) => {
      const instance = await openInstance(store);
      const { reprise, dlq } = instance;
      const { id } = await jobIn(instance, situation, { key: 'one' });
      const shown = async () => ({
        job: await reprise.job(id),
        found: (await dlq.search({ q: situation, status: 'all' })).events.map((entry) => ({ ...entry, version: 0 })),
        stats: await dlq.stats(),
        replays: await dlq.replays(),
      });
      const before = await shown();
      await dlq.discard(id);
      await dlq.discard(id);
      expect(await dlq.undo(id)).toMatchObject({ id, status: before.job?.status });
      expect(await shown()).toEqual(before);
      await expect(dlq.undo(id)).rejects.toMatchObject(refusal('wrong_status'));

      await dlq.as('on-call').discard(id);
      const [record] = (await dlq.audit({ actor: 'on-call' })).items;
      expect(await dlq.undoMatching({ filter: { auditId: record?.id }, confirmCount: 1 })).toMatchObject({ undone: 1 });
      expect(await shown()).toEqual(before);
      const { duplicate } = await reprise.queue(situation).add(1, { key: 'one' });
      expect(duplicate).toBe(situation === 'queued' || situation === 'retrying');
    },
  );

  it('lets retries run when they were due, where a restore makes dead letters', async () => {
    const instance = await openInstance(store);
    const { reprise, dlq } = instance;
    const [restored = '', undone = ''] = await addEntries(instance, 'orders', 2, false);
    const dueAt = (await dlq.get(undone))?.nextRetryAt?.getTime();
    const { auditId } = await dlq.discardMatching({ filter: { status: 'retrying' }, confirmCount: 2 });
    expect(await dlq.restore(restored)).toMatchObject({ status: 'pending' });
    await dlq.undoMatching({ filter: { auditId }, confirmCount: 1 });
    const runs = watchRuns(instance, 'orders');
    await reprise.advance(HOUR);
    expect(runs).toMatchObject([{ id: undone, at: dueAt }]);
  });

  it('starts a bulk replay again that the discard had ended', async () => {
    const instance = await openInstance(store);
    const { reprise, dlq } = instance;
    await addEntries(instance, 'orders', 3);
    const { replayId } = await dlq.replayMatching({ confirmCount: 3 });
    const { auditId } = await dlq.discardMatching({ filter: { status: 'retrying' }, confirmCount: 3 });
    watchRuns(instance, 'orders');
    await reprise.advance(MINUTE);
    await dlq.undoMatching({ filter: { auditId }, confirmCount: 3 });
    await reprise.advance(MINUTE);
    expect(await dlq.getReplay(replayId ?? '')).toMatchObject({ status: 'finished', total: 3, resolved: 3 });
  });

  it('waits for an attempt in flight, and does not count it as a retry if it was aborted', async () => {
    const instance = await openInstance(store);
    const { dlq, worker, clock } = instance;
    const { id, claimed } = await jobIn(instance, 'retrying in flight');
    const { version } = await dlq.discard(id);
    await expect(dlq.undo(id)).rejects.toMatchObject(refusal('lease_held'));
    const timing = { startedAt: clock.now(), endedAt: clock.now(), notes: null };
    await worker.settle(claimed, { kind: 'aborted', timing });
    const undone = await dlq.undo(id, { ifVersion: version });
    expect(undone).toMatchObject({ status: 'retrying', attempts: 2, retriesUsed: 0 });
  });

  it('gives a snoozed job its state back', async () => {
    const instance = await openInstance(store);
    const { dlq, worker, clock } = instance;
    const { id, claimed } = await jobIn(instance, 'running');
    await worker.settle(claimed, { kind: 'snoozed', until: clock.now(), state: '{"request":7}' });
    await dlq.discard(id);
    await dlq.undo(id);
    expect(await worker.claimOne('running')).toMatchObject({ status: 'queued', snoozeState: '{"request":7}' });
  });
});

describeEachStore('An action with a version', (store) => {
  it('is refused once an operator has acted on the entry, and not because a retry has run', async () => {
    const instance = await openInstance(store);
    const { dlq, worker, clock } = instance;
    const { id } = await jobIn(instance, 'retrying');
    const seen = { ifVersion: (await dlq.get(id))?.version };
    clock.skip(2 * MINUTE);
    await worker.fail(await worker.claimOne('retrying'));
    const mine = await dlq.discard(id, seen);
    await dlq.undo(id);
    const theirs = await dlq.discard(id);

    for (const verb of ['replay', 'discard', 'restore', 'undo', 'remove'] as const) {
      const old = { ifVersion: mine.version };
      await expect(dlq[verb](id, old)).rejects.toMatchObject(refusal('version_mismatch', { status: 'discarded' }));
      const { results } = await dlq[`${verb}Many`]([{ id, ...old }]);
      expect(results).toMatchObject([{ ok: false, error: { code: 'version_mismatch' } }]);
    }
    expect(await dlq.get(id)).toMatchObject(theirs);
    const { results } = await dlq.undoMany([{ id, ifVersion: theirs.version }]);
    expect(results).toEqual([{ id, ok: true, status: 'retrying', version: (await dlq.get(id))?.version }]);
  });

  it('keeps the first of two corrections', async () => {
    const instance = await openInstance(store);
    const { dlq, worker } = instance;
    const { id } = await jobIn(instance, 'pending');
    const ifVersion = (await dlq.get(id))?.version;
    await dlq.replay(id, { payload: 'first', ifVersion });
    await worker.fail(await worker.claimOne('pending'));
    await expect(dlq.replay(id, { payload: 'second', ifVersion })).rejects.toMatchObject(refusal('version_mismatch'));
    expect(await dlq.get(id)).toMatchObject({ status: 'pending', payload: 'first' });
  });
});

describeEachStore('An edited entry', (store) => {
  it('shows its new search keys, is found by new and old, and leaves none behind when it is removed', async () => {
    const { reprise, dlq, worker, engine } = await openInstance(store);
    const error = { message: 'Down', permanent: true };
    const { id } = await reprise.queue('orders').addFailed({ user_id: 'a', message_id: 'm', event: 'Old' }, error);
    for (const user_id of ['b', 'a', 'c']) {
      const searchKeys = [{ path: 'user_id', value: user_id }];
      const edited = await dlq.replay(id, { payload: { user_id, event: 'New' } });
      expect(edited).toMatchObject({ userId: user_id, messageId: null, eventName: 'New', searchKeys });
      await worker.fail(await worker.claimOne('orders'));
    }
    for (const q of ['a', 'b', 'c', 'm']) expect((await dlq.search({ q })).events, q).toMatchObject([{ id }]);
    await dlq.remove(id);
    expect(await engine.runtime.store.rows({ sql: sql`select hash from reprise_search_hashes` })).toEqual([]);
  });
});
