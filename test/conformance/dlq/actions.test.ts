import { expect, it } from 'vitest';
import { describeEachStore } from '../../support/stores.ts';
import { idsOf, MINUTE, openInstance, range, refusal, START } from '../instance.ts';
import { LEASE_MS, publicId } from '../manual-worker.ts';
import {
  addEntries,
  EVERY_SITUATION,
  failing,
  jobIn,
  jobsInEverySituation,
  SITUATIONS,
  type Situation,
  watchRuns,
} from '../situations.ts';

const VERBS = ['replay', 'discard', 'restore', 'remove'] as const;
const NO = 'wrong_status';
const REFUSALS: unknown[] = [NO, 'lease_held', 'held_by_replay'];

/** For each of `VERBS`: the status that it leaves, null for a job that is gone, or the code of its refusal. */
const EXPECTED: Record<Situation, (string | null)[]> = {
  queued: [NO, 'discarded', NO, null],
  running: [NO, 'discarded', NO, 'lease_held'],
  succeeded: [NO, NO, NO, null],
  retrying: ['retrying', 'discarded', NO, null],
  'retrying in flight': ['lease_held', 'discarded', NO, 'lease_held'],
  'held by a replay': ['held_by_replay', 'discarded', NO, null],
  pending: ['replaying', 'discarded', NO, null],
  replaying: [NO, 'discarded', NO, null],
  'replaying in flight': [NO, 'discarded', NO, 'lease_held'],
  resolved: [NO, NO, NO, null],
  discarded: ['replaying', 'discarded', 'pending', null],
  'discarded in flight': ['lease_held', 'discarded', 'pending', 'lease_held'],
};

describeEachStore('Operator actions', (store) => {
  it.each(VERBS)('%s does what the rules say to one job in each situation, and is audited', async (verb) => {
    const instance = await openInstance(store);
    const { reprise, dlq } = instance;
    const ids = await jobsInEverySituation(instance);
    for (const situation of EVERY_SITUATION) {
      const id = ids[situation];
      const expected = EXPECTED[situation][VERBS.indexOf(verb)] ?? null;
      const refused = REFUSALS.includes(expected);
      const before = await reprise.job(id);
      const answer = dlq.as('on-call')[verb](id);
      if (refused) {
        await expect(answer, situation).rejects.toMatchObject(
          refusal(`${expected}`, { status: SITUATIONS[situation] }),
        );
        expect(await reprise.job(id)).toEqual(before);
      } else {
        expect(await answer, situation).toMatchObject({ id, status: expected ?? SITUATIONS[situation] });
        expect((await reprise.job(id))?.status ?? null, situation).toBe(expected);
      }
      expect((await dlq.audit({ limit: 1 })).items).toMatchObject([
        { actor: 'on-call', action: verb, outcome: refused ? 'refused' : 'done', targets: [id], at: new Date(START) },
      ]);
    }
    await expect(dlq[verb]('job_999999')).rejects.toMatchObject(refusal('not_found'));
  });

  it.each(VERBS)('%s on selected ids gives each its own result', async (verb) => {
    const instance = await openInstance(store);
    const ids = Object.values(await jobsInEverySituation(instance));
    const { results } = await instance.dlq[`${verb}Many`]([...ids, 'nonsense', ...ids]);
    expect(idsOf(results)).toEqual([...ids, 'nonsense']);
    expect(results.map(({ error, status }) => error?.code ?? status)).toEqual([
      ...EVERY_SITUATION.map((situation) => EXPECTED[situation][VERBS.indexOf(verb)]),
      'not_found',
    ]);
    const moved = idsOf(results.filter(({ ok }) => ok));
    expect((await instance.dlq.audit({ limit: 1 })).items).toMatchObject([{ count: moved.length, targets: moved }]);
  });

  it('takes 200 ids at most, and an empty list as nothing', async () => {
    const instance = await openInstance(store);
    const { dlq } = instance;
    const ids = await addEntries(instance, 'mail', 201);
    await expect(dlq.removeMany(ids)).rejects.toMatchObject(refusal('invalid_input'));
    expect(await dlq.removeMany([])).toEqual({ results: [] });
    await dlq.replayMany(ids.slice(1));
    expect(await dlq.stats()).toMatchObject({ pending: 1, replaying: 200 });
  });

  it('gives a replay one attempt, even with retries to spare', async () => {
    const instance = await openInstance(store);
    const { id } = await jobIn(instance, 'discarded');
    await instance.dlq.replay(id);
    const runs = watchRuns(instance, 'discarded', failing);
    await instance.reprise.advance('1d');
    expect(runs).toHaveLength(1);
    expect(await instance.dlq.get(id)).toMatchObject({ status: 'pending', attempts: 2, retriesUsed: 0 });
  });

  it('keeps the rest of the schedule after a retry now', async () => {
    const instance = await openInstance(store);
    const { id } = await jobIn(instance, 'retrying');
    expect(await instance.dlq.replay(id)).toMatchObject({ nextRetryAt: new Date(START) });
    const runs = watchRuns(instance, 'retrying', failing);
    await instance.reprise.advance('1d');
    expect(runs.map(({ at }) => (at - START) / MINUTE)).toEqual([0, 5, 20, 80]);
    const triggers = (await instance.dlq.get(id))?.history.map(({ trigger }) => trigger);
    expect(triggers).toEqual(['first', 'replay', 'automatic', 'automatic', 'automatic']);
  });

  it('refuses a replay while the queue is paused', async () => {
    const instance = await openInstance(store);
    const { dlq } = instance;
    const { id } = await jobIn(instance, 'pending');
    expect(await dlq.pauseQueue('pending')).toMatchObject({ paused: true });
    await expect(dlq.replay(id)).rejects.toMatchObject(refusal('queue_paused', { status: 'pending' }));
    await dlq.resumeQueue('pending');
    expect(await dlq.replay(id)).toMatchObject({ status: 'replaying' });
    const actions = (await dlq.audit()).items.map(({ action }) => action);
    expect(actions).toEqual(['replay', 'resume_queue', 'replay', 'pause_queue']);
  });

  it('makes one replay of several operators acting at once', async () => {
    const instance = await openInstance(store);
    const operators = await Promise.all(range(4).map(() => instance.another()));
    const { id } = await jobIn(instance, 'pending');
    const answers = await Promise.allSettled(operators.map(({ dlq }) => dlq.replay(id)));
    expect(answers.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected', 'rejected', 'rejected']);
    expect((await instance.dlq.audit()).items.filter(({ outcome }) => outcome === 'done')).toHaveLength(1);
    expect(await instance.worker.claim('pending')).toHaveLength(1);
  });

  it.each([
    ['succeed', 'resolved'],
    ['fail', 'discarded'],
    ['abort', 'discarded'],
  ] as const)('leaves a job discarded in flight, whose worker goes on to %s, %s', async (ending, status) => {
    const instance = await openInstance(store);
    const { id, claimed } = await jobIn(instance, 'discarded in flight');
    await instance.worker[ending](claimed);
    expect(await instance.dlq.search({ q: 'discarded in flight', status: 'all' })).toMatchObject({
      events: [{ id, status, running: false, attempts: 1, nextRetryAt: null }],
    });
  });

  it('is not held up by a lease that has run out', async () => {
    const instance = await openInstance(store);
    const { id } = await jobIn(instance, 'discarded in flight');
    instance.clock.skip(LEASE_MS);
    expect(await instance.dlq.replay(id)).toMatchObject({ status: 'replaying', attempts: 1 });
  });

  it('retries the 50 longest-waiting entries that match, and says how many remain', async () => {
    const instance = await openInstance(store);
    const { dlq, worker, clock } = instance;
    await jobIn(instance, 'held by a replay');
    await jobIn(instance, 'retrying in flight');
    await addEntries(instance, 'sms', 3, false);
    const oldest = await addEntries(instance, 'mail', 50, false);
    clock.skip('1s');
    await addEntries(instance, 'mail', 10, false);
    expect(await dlq.retryWaiting({ filter: { queue: 'mail' } })).toEqual({ queued: 50, remaining: 10 });
    expect((await dlq.audit({ limit: 1 })).items).toMatchObject([
      { action: 'retry_waiting', count: 50, filter: { queue: 'mail' } },
    ]);
    expect((await worker.claim('mail')).map(publicId)).toEqual(oldest);
    expect(await dlq.retryWaiting()).toEqual({ queued: 13, remaining: 0 });
    expect(await dlq.retryWaiting()).toEqual({ queued: 0, remaining: 0 });
  });
});
