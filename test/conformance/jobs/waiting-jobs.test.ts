import { expect, it } from 'vitest';
import { describeEachStore } from '../../support/stores.ts';
import { HOUR, openInstance, refusal, START } from '../instance.ts';

describeEachStore('Jobs that have not started', (store) => {
  it('run at a time, and a time in the past means now', async () => {
    const { reprise } = await openInstance(store);
    const queue = reprise.queue('mail');
    const at = new Date(START + HOUR);
    const dueAt = async (runAt: Date | string | number) =>
      (await reprise.job((await queue.add(1, { runAt })).id))?.dueAt;
    for (const runAt of [at, at.getTime(), '2026-03-01T03:00:00+02:00']) expect(await dueAt(runAt)).toEqual(at);
    expect(await dueAt(new Date(0))).toEqual(new Date(START));
    queue.work(() => {});
    await reprise.advance(HOUR - 1);
    expect(await reprise.dlq.stats()).toMatchObject({ queued: 3, succeeded: 1 });
    await reprise.advance(1);
    expect(await reprise.dlq.stats()).toMatchObject({ succeeded: 4 });

    for (const options of [
      { runAt: 'tomorrow' },
      { runAt: '2027-01-31T09:00:00' },
      { runAt: NaN },
      { runAt: 8e15 },
      { runAt: at, delay: 1 },
    ])
      await expect(queue.add(1, options)).rejects.toMatchObject(refusal('invalid_input'));
  });

  it('are found and cancelled by key or id, and a cancellation can be undone', async () => {
    const { reprise, dlq } = await openInstance(store);
    const queue = reprise.queue('mail');
    const { id } = await queue.add({ to: 'a' }, { key: 'k', delay: '1h' });
    expect(await queue.find({ key: 'k' })).toMatchObject({ id, status: 'queued', payload: { to: 'a' } });
    expect(await reprise.queue('other').find({ key: 'k' })).toBeNull();
    await expect(reprise.queue('other').cancel(id)).rejects.toMatchObject(refusal('not_found'));

    expect(await queue.cancel({ key: 'k' })).toBe(true);
    expect([await queue.cancel({ key: 'k' }), await queue.cancel(id), await queue.find({ key: 'k' })]).toEqual([
      false,
      false,
      null,
    ]);
    expect(await dlq.stats()).toMatchObject({ queued: 0, discarded: 1 });
    expect((await dlq.audit({ target: id })).items).toMatchObject([{ action: 'discard' }]);
    expect(await dlq.undo(id)).toMatchObject({ status: 'queued', dueAt: new Date(START + HOUR) });
    expect(await queue.cancel(id)).toBe(true);
  });

  it('are moved to another time or priority', async () => {
    const { reprise } = await openInstance(store);
    const queue = reprise.queue('mail');
    const add = async (payload: string, delay = 0) => (await queue.add(payload, { delay })).id;
    const [later, , sooner, urgent] = [
      await add('later'),
      await add('plain'),
      await add('sooner', HOUR),
      await add('urgent'),
    ];
    expect(await queue.update(later, { runAt: START + HOUR })).toMatchObject({ dueAt: new Date(START + HOUR) });
    await queue.update(sooner, { runAt: new Date(0) });
    await queue.update(urgent, { priority: 'high' });
    await expect(queue.update(urgent, {})).rejects.toThrow(/nothing to change/);
    const ran: unknown[] = [];
    queue.work(({ payload }) => void ran.push(payload), { concurrency: 1 });
    await reprise.drain();
    expect(ran).toEqual(['urgent', 'plain', 'sooner']);
  });

  it('are the only ones that can be cancelled or changed', async () => {
    const { reprise, worker } = await openInstance(store);
    const queue = reprise.queue('mail');
    const { id } = await queue.add(1, { key: 'k' });
    const expectRefused = async (status: string) => {
      for (const call of [
        () => queue.cancel(id),
        () => queue.cancel({ key: 'k' }),
        () => queue.update(id, { priority: 'low' }),
      ])
        await expect(call()).rejects.toMatchObject(refusal('wrong_status', { status }));
    };
    const claimed = await worker.claimOne('mail');
    await expectRefused('running');
    await worker.fail(claimed);
    await expectRefused('retrying');
    await expect(queue.update('job_999', { priority: 'low' })).rejects.toMatchObject(refusal('not_found'));
  });

  it('are either cancelled or claimed, never both', async () => {
    const first = await openInstance(store);
    const { worker } = await first.another();
    const queue = first.reprise.queue('mail');
    for (let round = 0; round < 10; round++) {
      const { id } = await queue.add(round);
      const cancelling = queue.cancel(id).catch(({ code }) => code);
      await new Promise((resolve) => setTimeout(resolve, round));
      const claimed = await worker.claim('mail');
      expect(await cancelling).toBe(claimed.length === 0 ? true : 'wrong_status');
    }
  });
});
