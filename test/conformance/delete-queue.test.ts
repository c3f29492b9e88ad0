import { expect, it } from 'vitest';
import { createHandler } from '../../src/http/index.ts';
import { PermanentError } from '../../src/index.ts';
import { setGroupPausedStatements } from '../../src/store/queries/groups/group-rows.ts';
import { describeEachStore } from '../support/stores.ts';
import { type Instance, openInstance, range, refusal } from './instance.ts';

const namesIn = async ({ dlq }: Instance) => (await dlq.queues()).items.map(({ name }) => name);
const inUse = (words: RegExp) => ({ ...refusal('queue_in_use'), message: expect.stringMatching(words) });

async function post({ reprise }: Instance, queue: string) {
  const handler = createHandler(reprise, { authorize: () => ({ name: 'test', role: 'admin' }) });
  const init = { method: 'POST', body: '{}', headers: { 'content-type': 'application/json' } };
  return (await handler(new Request(`http://localhost/v1/queues/${queue}/jobs`, init))).status;
}

describeEachStore('Deleting a queue', (store) => {
  it('removes its finished jobs, keys and causes, leaves other queues alone, and is audited', async () => {
    const instance = await openInstance(store);
    const { reprise, dlq } = instance;
    const [old, kept] = ['old', 'kept'].map((name) => reprise.queue(name, { retry: { delays: ['1m'] } }));
    for (const queue of [old, kept]) {
      queue.work(() => {});
      await queue.add('keyed', { key: 'one', keyFor: '30d' });
      await queue.addFailed('resolved', new Error('Down'));
      await dlq.discard((await queue.addFailed('discarded', new PermanentError('No'))).id);
    }
    const [first] = await old.addMany(range(1200));
    await reprise.advance('2m');

    expect(await dlq.as('ada').deleteQueue('old')).toEqual({ name: 'old', removed: 1203 });
    expect(await namesIn(instance)).toEqual(['kept']);
    expect(await reprise.job(first.id)).toBeNull();
    expect(await dlq.stats()).toMatchObject({ succeeded: 1, resolved: 1, discarded: 1 });
    expect(await dlq.causes({ queue: 'old', status: 'all' })).toMatchObject({ total: 0 });
    expect((await dlq.audit({ action: 'delete_queue' })).items).toMatchObject([
      { actor: 'ada', outcome: 'done', count: 1203, targets: ['old'] },
    ]);
    for (const call of [() => dlq.queue('old'), () => old.pause(), () => old.delete()])
      await expect(call()).rejects.toMatchObject(refusal('unknown_queue'));
    expect(await post(instance, 'old')).toBe(404);
    expect(await old.add(1, { key: 'one' })).toMatchObject({ duplicate: false });
    expect(await kept.add(1, { key: 'one' })).toMatchObject({ duplicate: true });
  });

  it('is refused while it has unfinished jobs, dead letters or a schedule, and removes nothing then', async () => {
    const { reprise, dlq } = await openInstance(store);
    const queue = reprise.queue('mail');
    const ids = [(await queue.add(1, { delay: '1h' })).id, (await queue.addFailed(2, new Error('Down'))).id];
    await expect(queue.delete()).rejects.toMatchObject(inUse(/2 unfinished jobs/));
    await dlq.discardMany(ids);
    const { id } = await queue.addFailed(3, new PermanentError('No'));
    await expect(queue.delete()).rejects.toMatchObject(inUse(/1 dead letter/));
    await dlq.discard(id);
    await reprise.schedule('nightly', { queue: 'mail', cron: '0 2 * * *' });
    await expect(queue.delete()).rejects.toMatchObject(inUse(/"nightly"/));
    await reprise.unschedule('nightly');
    expect(await queue.delete()).toEqual({ name: 'mail', removed: 3 });
    const { items } = await dlq.audit({ action: 'delete_queue' });
    expect(items.map(({ outcome }) => outcome)).toEqual(['done', 'refused', 'refused', 'refused']);
  });

  it('is refused if a job arrives just before its write', async () => {
    let race: (() => Promise<unknown>) | undefined;
    const { reprise, another } = await openInstance(store, {
      wrap: (driver) => ({
        ...driver,
        async run(mode, statements) {
          if (statements.some(({ name }) => name === 'insertAuditRecord')) await race?.();
          return driver.run(mode, statements);
        },
      }),
    });
    const rival = (await another()).reprise.queue('mail');
    race = () => rival.add(1, { key: 'once' });
    await expect(reprise.queue('mail').delete()).rejects.toMatchObject(inUse(/1 unfinished job/));
  });

  it('shows and runs a job from a process that has not noticed', async () => {
    const admin = await openInstance(store);
    const { reprise } = await admin.another();
    const queue = reprise.queue('mail', { rateLimit: { max: 5, per: '1s' }, retry: { delays: ['7m'] } });
    queue.work(() => {});
    await queue.pause();
    await admin.dlq.deleteQueue('mail');
    expect(await namesIn(admin)).toEqual([]);
    const { id } = await queue.add(1);
    expect(await admin.dlq.queue('mail')).toMatchObject({ paused: false, counts: { queued: 1 } });
    await reprise.drain();
    expect(await reprise.job(id)).toMatchObject({ status: 'succeeded' });
    // A producer that starts now must not replace the options of the worker that is still running.
    const producer = await admin.another();
    producer.reprise.queue('mail');
    expect(await producer.dlq.queue('mail')).toMatchObject({ rateLimit: { max: 5 } });
  });

  it('forgets the pauses of its groups', async () => {
    const { reprise, engine } = await openInstance(store);
    const queue = reprise.queue('hooks', { groups: true });
    queue.work(() => {});
    await engine.runtime.store.write(setGroupPausedStatements('hooks', 'acme', true));
    await queue.delete();
    const { id } = await queue.add(1, { group: 'acme' });
    await reprise.drain();
    expect(await reprise.job(id)).toMatchObject({ status: 'succeeded' });
  });

  it('starts afresh when it is declared again', async () => {
    const first = await openInstance(store);
    await first.reprise.queue('mail', { rateLimit: { max: 5, per: '1s' } }).delete();
    const second = await first.another();
    second.reprise.queue('mail');
    expect(await second.dlq.queue('mail')).toMatchObject({ rateLimit: null });
    expect(await post(first, 'mail')).toBe(202);
  });
});
