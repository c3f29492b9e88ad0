import { expect, it } from 'vitest';
import { feedReplays } from '../../src/engine/replays/feed-replays.ts';
import { openInstance, range } from '../conformance/instance.ts';
import { addEntries } from '../conformance/situations.ts';
import { openIncident } from '../dlq/incident.ts';
import { describeEachStore } from '../support/stores.ts';

describeEachStore("A replay's canary", (store) => {
  it('shows its verdict with its last outcome, and never as finished before it halts', async () => {
    const instance = await openInstance(store);
    const { dlq, worker, engine } = instance;
    await addEntries(instance, 'mail', 1);
    const { replayId } = await dlq.replayMatching({ confirmCount: 1, canary: 10 });
    await feedReplays(engine.runtime, ['mail']);
    await worker.fail(await worker.claimOne('mail'));
    expect(await dlq.getReplay(replayId ?? '')).toMatchObject({ status: 'halted', causes: [{ verdict: 'halted' }] });
  });

  it('goes first, spread over the causes, and halts only the cause that fails again', async () => {
    const sizes = { broken: 30, fixed: 30, small: 2 };
    const { reprise, dlq, runs, sentOf, replay, progress } = await openIncident(
      store,
      sizes,
      ([cause]) => cause === 'broken',
    );
    const halts: unknown[] = [];
    reprise.on('replayHalted', (halt) => halts.push(halt));
    const id = await replay({ canary: 10 });
    await reprise.advance('1m');

    expect(Object.keys(sizes).map((name) => runs.slice(0, 10).filter(([cause]) => cause === name).length)).toEqual([
      4, 4, 2,
    ]);
    expect(Object.keys(sizes).map(sentOf)).toEqual([4, 30, 2]);
    const reason = '4 of its 4 canaries failed again';
    const { causes, ...whole } = await progress(id);
    expect(whole).toMatchObject({ status: 'halted', total: 62, resolved: 32, failed: 4, returned: 26, left: 0 });
    expect(causes).toMatchObject({ broken: { verdict: 'halted', reason }, fixed: { verdict: 'passed', reason: null } });
    expect(await dlq.stats()).toMatchObject({ pending: 30, resolved: 32, retrying: 0 });
    const { causeId } = causes.broken;
    expect(halts).toMatchObject([{ replayId: id, causeId, reason }]);
    expect((await dlq.audit({ target: id })).items).toMatchObject([
      { action: 'halt_replay', actor: 'reprise', count: 26, message: reason, filter: { causeId } },
      { action: 'replay_matching', count: 62 },
    ]);
  });

  it('has at least one of each cause', async () => {
    const { reprise, runs, replay } = await openIncident(store, { a: 5, b: 5, c: 5 }, () => true);
    await replay({ canary: 1 });
    await reprise.advance('1m');
    expect(runs.map(([cause]) => cause).sort()).toEqual(['a', 'b', 'c']);
  });

  it.each([
    [2, 'passed', 20],
    [3, 'halted', 10],
  ])('of 10 with %i failures has %s', async (failures, verdict, sent) => {
    const { reprise, replay, progress } = await openIncident(store, { a: 20 }, ([, n]) => n < failures);
    const id = await replay({ canary: 10 });
    await reprise.advance('1m');
    expect((await progress(id)).causes.a).toMatchObject({ verdict, sent, failed: failures });
  });

  it.each([
    ['after it has passed', 10, 60],
    ['while a large one is still out', 200, 0],
  ])('stops a cause when most of its latest hundred fail, %s', async (_, canary, good) => {
    const { reprise, dlq, replay, progress } = await openIncident(store, { a: 200 }, ([, n]) => n >= good);
    const id = await replay({ canary });
    await reprise.advance('1m');
    const { verdict, reason, failed } = (await progress(id)).causes.a;
    // The replay releases five entries at a time.
    expect([verdict, failed]).toEqual(['halted', 55]);
    expect(reason).toBe(`55 of its latest ${Math.min(100, good + 55)} failed again`);
    expect(await dlq.stats()).toMatchObject({ pending: 200 - good, resolved: good });
  });

  it('lets a cause go on while just half of them fail', async () => {
    const { reprise, replay, progress } = await openIncident(store, { a: 130 }, ([, n]) => n >= 10 && n % 2 === 1);
    const id = await replay({ canary: 10 });
    await reprise.advance('1m');
    expect(await progress(id)).toMatchObject({ status: 'finished', sent: 130, failed: 60 });
  });

  it('is not there unless asked for, and each entry then goes once whatever happens', async () => {
    const { reprise, runs, replay, progress } = await openIncident(store, { a: 70 }, () => true);
    const id = await replay();
    await reprise.advance('1h');
    expect(runs.map(([, n]) => n)).toEqual(range(70));
    expect(await progress(id)).toMatchObject({ status: 'finished', failed: 70, causes: { a: { verdict: null } } });
  });

  it('is shared with entries that join: a halted cause stays halted, and a new one has its own canaries', async () => {
    const { reprise, sentOf, addCause, replay, progress } = await openIncident(store, { a: 6 }, () => true);
    const replayId = await replay({ canary: 4 });
    await reprise.advance('1m');
    await addCause('a', 5);
    await addCause('b', 5);
    await reprise.dlq.replayMatching({ replayId, confirmCount: 10 });
    await reprise.advance('1m');
    expect([sentOf('a'), sentOf('b')]).toEqual([4, 2]);
    expect(await progress(replayId)).toMatchObject({ status: 'halted', total: 16, returned: 10 });
  });

  it('waits for a canary in flight, and replaces one that is discarded', async () => {
    const { reprise, dlq, worker, engine, ids, sentOf, replay, progress } = await openIncident(
      store,
      { a: 6 },
      () => true,
    );
    const id = await replay({ canary: 2 });
    await feedReplays(engine.runtime, ['mail']);
    const slow = await worker.claimOne('mail');
    await dlq.discard(ids.a[1]);
    await reprise.advance('10s');
    expect(await progress(id)).toMatchObject({ status: 'running', sent: 2, failed: 1, left: 3, returned: 1 });
    await worker.fail(slow);
    await reprise.advance('1m');
    expect([sentOf('a'), (await progress(id)).status]).toEqual([1, 'halted']);
  });
});
