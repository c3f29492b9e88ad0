import { expect, it } from 'vitest';
import { Snooze } from '../../src/core/jobs/handler-signals.ts';
import { feedReplays } from '../../src/engine/replays/feed-replays.ts';
import { idsOf, range, refusal } from '../conformance/instance.ts';
import { LEASE_MS } from '../conformance/manual-worker.ts';
import { openIncident } from '../dlq/incident.ts';
import { describeEachStore } from '../support/stores.ts';

describeEachStore('A bulk replay', (store) => {
  it('can be paused, resumed without a burst, and cancelled', async () => {
    const { reprise, dlq, runs, replay, progress } = await openIncident(store, { a: 20 }, ([, n]) => n === 1);
    const id = await replay({ rate: 1 });
    await reprise.advance('2s');
    expect(await dlq.pauseReplay(id)).toMatchObject({ status: 'paused', sent: 3, resolved: 2, failed: 1, left: 17 });
    await reprise.advance('1h');
    expect(await dlq.resumeReplay(id)).toMatchObject({ status: 'running', sent: 3 });
    await reprise.advance('1s');
    expect(await dlq.cancelReplay(id)).toMatchObject({ status: 'cancelled', sent: 5, left: 0, returned: 15 });
    expect(await dlq.stats()).toMatchObject({ pending: 16, resolved: 4, retrying: 0 });
    await reprise.advance('1h');
    expect([runs.length, (await progress(id)).endedAt]).toEqual([5, expect.any(Date)]);

    await expect(dlq.resumeReplay(id)).rejects.toMatchObject(refusal('wrong_status', { status: 'cancelled' }));
    await expect(replay({ replayId: id })).rejects.toMatchObject(refusal('wrong_status'));
    await expect(dlq.pauseReplay('replay_999')).rejects.toMatchObject(refusal('not_found'));
    const { items } = await dlq.audit({ target: id, outcome: 'done' });
    expect(items.map(({ action }) => action)).toEqual([
      'cancel_replay',
      'resume_replay',
      'pause_replay',
      'replay_matching',
    ]);
  });

  it('takes back at a cancel what no worker has started, and records the outcome of the rest', async () => {
    const { dlq, worker, engine, replay, progress } = await openIncident(store, { a: 8 });
    const id = await replay();
    await feedReplays(engine.runtime, ['mail']);
    const running = await worker.claimOne('mail');
    expect(await dlq.cancelReplay(id)).toMatchObject({ sent: 1, returned: 7 });
    await worker.succeed(running);
    expect(await progress(id)).toMatchObject({ status: 'cancelled', resolved: 1 });
  });

  it('takes back at a pause what no worker has started, and sends it after a resume', async () => {
    const { reprise, dlq, runs, worker, engine, replay, progress } = await openIncident(store, { a: 8 });
    const id = await replay({ rate: 1000 });
    await feedReplays(engine.runtime, ['mail']);
    await worker.succeed(await worker.claimOne('mail'));
    expect(await dlq.pauseReplay(id)).toMatchObject({ sent: 1, left: 7 });
    await reprise.advance('1m');
    expect(runs).toEqual([]);
    await dlq.resumeReplay(id);
    await reprise.advance('1s');
    expect(await progress(id)).toMatchObject({ status: 'finished', sent: 8, resolved: 8 });
  });

  it('sends a cause that has passed while another waits for its verdict', async () => {
    const { reprise, replay, progress } = await openIncident(store, { slow: 5, well: 20 }, ([cause]) => {
      if (cause === 'slow') throw new Snooze('1h');
      return false;
    });
    const id = await replay({ canary: 4 });
    await reprise.advance('10s');
    expect((await progress(id)).causes).toMatchObject({
      slow: { verdict: 'undecided', sent: 2 },
      well: { resolved: 20 },
    });
  });

  it('neither piles up nor leaves behind the entries that kill their worker', async () => {
    const { reprise, dlq, worker, clock, engine, replay } = await openIncident(store, {});
    await reprise.queue('crashes').addMany(range(3));
    for (const loss of range(4)) {
      await worker.claim('crashes', 3, loss > 1);
      clock.skip(LEASE_MS);
      await engine.recoverLeases();
    }
    const id = await replay({ filter: { reason: 'crash_loop' }, rate: 1 });
    for (const _ of range(3)) {
      await feedReplays(engine.runtime, ['crashes']);
      clock.skip('1s');
    }
    expect(await dlq.getReplay(id)).toMatchObject({ sent: 1, left: 2 });
    expect(await dlq.cancelReplay(id)).toMatchObject({ sent: 0, returned: 3 });
  });

  it('adds up when its entries are discarded, restored and removed', async () => {
    const { reprise, dlq, ids, replay, progress } = await openIncident(store, { a: 10 });
    const id = await replay({ rate: 1, canary: 2 });
    await reprise.advance('2s');
    await dlq.discardMany(ids.a.slice(3, 6));
    await dlq.restore(ids.a[3]);
    await dlq.removeMany([ids.a[0], ids.a[6]]);
    expect(await progress(id)).toMatchObject({ resolved: 3, returned: 4, left: 3 });
    await reprise.advance('1m');
    expect(await progress(id)).toMatchObject({ status: 'finished', resolved: 6, returned: 4 });
    expect(idsOf((await dlq.search()).events)).toEqual([ids.a[3]]);
    await expect(dlq.cancelReplay(id)).rejects.toMatchObject(refusal('wrong_status', { status: 'finished' }));
  });

  it('keeps its pause and its canaries through restarts', async () => {
    const incident = await openIncident(store, { broken: 9, fixed: 9 }, ([cause]) => cause === 'broken');
    const id = await incident.replay({ rate: 1, canary: 6 });
    let current = incident.instance;
    for (const round of range(4)) {
      if (round > 0) await current.dlq.resumeReplay(id);
      await current.reprise.advance('1500ms');
      await current.dlq.pauseReplay(id);
      await current.reprise.close();
      current = await incident.another();
      incident.serve(current);
      await current.reprise.advance('1m');
      expect(await incident.progress(id, current.dlq)).toMatchObject({ status: 'paused', sent: 2 * (round + 1) });
    }
    await current.dlq.resumeReplay(id);
    await current.reprise.advance('1m');
    expect(['broken', 'fixed'].map(incident.sentOf)).toEqual([3, 9]);
  });

  it('sends each entry once, and halts once, when two processes feed it', async () => {
    const incident = await openIncident(store, { broken: 20, fixed: 20 }, ([cause]) => cause === 'broken');
    const other = await incident.another();
    incident.serve(other);
    const id = await incident.replay({ canary: 12 });
    for (const _ of range(12)) {
      await Promise.all([incident.reprise.drain(), other.reprise.drain()]);
      incident.clock.skip(50);
    }
    expect(['broken', 'fixed'].map(incident.sentOf)).toEqual([6, 20]);
    expect(await incident.progress(id)).toMatchObject({ status: 'halted', resolved: 20, failed: 6, returned: 14 });
    expect((await incident.dlq.audit({ action: 'halt_replay' })).total).toBe(1);
  });

  it("goes on in other queues while one is paused, and judges that one's canaries when it resumes", async () => {
    const incident = await openIncident(store, { fixed: 10 }, ([cause]) => cause === 'broken');
    const { reprise, dlq, progress } = incident;
    await incident.addCause('broken', 10, 'sms');
    incident.serve(incident.instance, 'sms');
    await dlq.pauseQueue('sms');
    const id = await incident.replay({ canary: 4 });
    await reprise.advance('1m');
    expect(await progress(id)).toMatchObject({ status: 'running', resolved: 10, left: 10 });
    await dlq.resumeQueue('sms');
    await reprise.advance('1m');
    expect(await progress(id)).toMatchObject({ status: 'halted', failed: 2, returned: 8 });
    expect(await dlq.replays()).toMatchObject({ items: [{ id }], total: 1 });
  });
});
