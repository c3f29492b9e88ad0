import { expect, it } from 'vitest';
import type { AddOptions } from '../../../src/index.ts';
import { describeEachStore } from '../../support/stores.ts';
import { HOUR, type Instance, idsOf, MINUTE, openInstance, range, refusal, START } from '../instance.ts';

const REPLACE = { key: 'k', onDuplicate: 'replace' } as const;

function queueOf({ reprise }: Instance) {
  const queue = reprise.queue<string>('index', { retry: { delays: ['1m'] } });
  return {
    queue,
    replace: (payload: string, options?: AddOptions) => queue.add(payload, { ...REPLACE, ...options }),
    /** Starts a worker, and gives the payloads that it has run. */
    watch() {
      const ran: string[] = [];
      queue.work(({ payload }) => void ran.push(payload), { concurrency: 1 });
      return ran;
    },
  };
}

describeEachStore('Replacing', (store) => {
  it("gives the waiting job the latest payload and due time, and keeps the job's id", async () => {
    const instance = await openInstance(store);
    const { reprise, dlq } = instance;
    const { replace, watch } = queueOf(instance);
    const ran = watch();
    const { id } = await replace('a', { delay: '1m' });
    await reprise.advance('59s');
    expect(await replace('b', { delay: '1m' })).toEqual({ id, duplicate: true });
    await reprise.advance('59s');
    expect(ran).toEqual([]);
    expect(await dlq.stats()).toMatchObject({ queued: 1 });
    await reprise.advance('1s');
    expect(ran).toEqual(['b']);
    expect(await replace('c')).toMatchObject({ duplicate: false });
  });

  it('keeps the last of the adds that arrive together, in one call or in many', async () => {
    const instance = await openInstance(store);
    const { queue, replace, watch } = queueOf(instance);
    const together = await Promise.all(range(50).map((n) => replace(`k${n}`)));
    expect(new Set(idsOf(together)).size).toBe(1);
    const key = (payload: string) => (payload === 'free' ? undefined : payload[0]);
    const many = await queue.addMany(['a1', 'free', 'k-last', 'a2', 'free'], { key, onDuplicate: 'replace' });
    expect(many.map(({ duplicate }) => duplicate)).toEqual([false, false, true, true, false]);
    const ran = watch();
    await instance.reprise.drain();
    expect(ran).toEqual(['k-last', 'a2', 'free', 'free']);
  });

  it('makes one job of the adds of several processes', async () => {
    const first = await openInstance(store);
    const clients = [first, await first.another(), await first.another()].map(queueOf);
    const addAll = () => Promise.all(clients.flatMap(({ replace }) => range(3).map((n) => replace(`v${n}`))));
    expect((await addAll()).filter(({ duplicate }) => !duplicate)).toHaveLength(1);
    await first.worker.claimOne('index');
    expect((await addAll()).filter(({ duplicate }) => !duplicate)).toHaveLength(1);
    expect(await first.dlq.stats()).toMatchObject({ queued: 1, running: 1 });
  });

  it.each(['succeeds', 'dies', 'is discarded', 'is removed'])(
    'runs one successor once the started job %s',
    async (end) => {
      const instance = await openInstance(store);
      const { reprise, worker, dlq } = instance;
      const { queue, replace, watch } = queueOf(instance);
      const first = await replace('a');
      const running = await worker.claimOne('index');
      const successor = await replace('b');
      expect(successor).toEqual({ id: expect.not.stringMatching(`^${first.id}$`), duplicate: false });
      expect(await replace('c')).toEqual({ id: successor.id, duplicate: true });
      expect(await queue.find({ key: 'k' })).toMatchObject({ id: successor.id, status: 'queued', dueAt: null });
      const ran = watch();
      if (end === 'is removed') await worker.fail(running);
      if (end === 'is discarded') await dlq.discard(first.id);
      await reprise.drain();
      expect(ran).toEqual([]);

      if (end === 'succeeds') await worker.succeed(running);
      if (end === 'dies') await worker.fail(running, 'permanent');
      if (end === 'is discarded') await worker.abort(running);
      if (end === 'is removed') await dlq.remove(first.id);
      await reprise.drain();
      expect(ran).toEqual(['c']);
    },
  );

  it("waits through the started job's retries, and then for its own due time", async () => {
    const instance = await openInstance(store);
    const { queue, replace, watch } = queueOf(instance);
    await replace('a');
    await instance.worker.fail(await instance.worker.claimOne('index'));
    const { id } = await replace('b');
    await replace('c', { delay: '2h' });
    await queue.update(id, { runAt: START + HOUR });
    const ran = watch();
    await instance.reprise.advance(HOUR - 1);
    expect(ran).toEqual(['a']);
    await instance.reprise.advance(1);
    expect(ran).toEqual(['a', 'c']);
  });

  it('never changes the payload of a job that a worker has had and put back', async () => {
    const instance = await openInstance(store);
    const { replace, watch } = queueOf(instance);
    await replace('a');
    const snooze = { kind: 'snoozed', until: START + MINUTE, state: null } as const;
    await instance.worker.settle(await instance.worker.claimOne('index'), snooze);
    await replace('b');
    const ran = watch();
    await instance.reprise.advance('1m');
    expect(ran).toEqual(['a', 'b']);
  });

  it('gives the key back to the running job when its successor is cancelled', async () => {
    const instance = await openInstance(store);
    const { reprise, worker, dlq } = instance;
    const { queue, replace, watch } = queueOf(instance);
    const first = await replace('a');
    const running = await worker.claimOne('index');
    const cancelled = await replace('b');
    expect(await queue.cancel({ key: 'k' })).toBe(true);
    expect(await queue.add('plain', { key: 'k' })).toEqual({ id: first.id, duplicate: true });
    await replace('c');
    const ran = watch();
    await reprise.drain();
    expect(ran).toEqual([]);
    await worker.succeed(running);
    await reprise.drain();
    await dlq.undo(cancelled.id);
    await reprise.drain();
    expect(ran).toEqual(['c', 'b']);
  });

  it.each(['before', 'after'])(
    'keeps the waits of a successor whose cancel is undone %s its predecessor ends',
    async (when) => {
      for (const options of [{}, { groups: true }]) {
        const { reprise, dlq } = await openInstance(store);
        const queue = reprise.queue<string>('index', { ...options, retry: { delays: ['1m'] } });
        const ran: string[] = [];
        queue.work(({ payload, attempt }) => {
          if (payload !== 'b' && payload !== 'd' && attempt === 1) throw new Error('Down');
          ran.push(payload);
        });
        await queue.add('a', REPLACE);
        await queue.add('c', { ...REPLACE, key: 'later' });
        await reprise.drain();
        const ids = idsOf([
          await queue.add('b', REPLACE),
          await queue.add('d', { ...REPLACE, key: 'later', delay: '1h' }),
        ]);
        for (const id of ids) await queue.cancel(id);
        if (when === 'after') await reprise.advance('2m');
        await dlq.undoMany(ids);
        await reprise.advance('10m');
        expect(ran).toEqual(['a', 'c', 'b']);
        await reprise.advance('50m');
        expect(ran).toEqual(['a', 'c', 'b', 'd']);
      }
    },
  );

  it('changes the priority only if one is given', async () => {
    const instance = await openInstance(store);
    const { queue, replace, watch } = queueOf(instance);
    await replace('x', { key: 'lowered' });
    await queue.add('normal');
    await replace('x', { priority: 'high' });
    await replace('high');
    await replace('low', { key: 'lowered', priority: 'low' });
    const ran = watch();
    await instance.reprise.drain();
    expect(ran).toEqual(['high', 'normal', 'low']);
  });

  it("never gives one group's payload to a job of another", async () => {
    const instance = await openInstance(store);
    const { queue, replace } = queueOf(instance);
    await replace('for a', { group: 'a' });
    await replace('for b', { group: 'b' });
    const ran: unknown[] = [];
    queue.work(({ group, payload }) => void ran.push(`${group}: ${payload}`));
    await instance.reprise.drain();
    expect(ran).toEqual(['a: for a', 'b: for b']);
  });

  it('keeps an order key in order when jobs in its middle are replaced, changed and cancelled', async () => {
    const instance = await openInstance(store);
    const { queue, replace, watch } = queueOf(instance);
    const ids: string[] = [];
    for (const key of 'abcde') ids.push((await replace(key, { key, orderKey: 'o', delay: '1s' })).id);
    await replace('b2', { key: 'b', orderKey: 'o', delay: '1m' });
    await queue.cancel({ key: 'c' });
    await queue.update(ids[4] as string, { runAt: START, priority: 'high' });
    const ran = watch();
    await instance.reprise.advance('59s');
    expect(ran).toEqual(['a']);
    await instance.reprise.advance('1s');
    expect(ran).toEqual(['a', 'b2', 'd', 'e']);
  });

  it('keeps a job of a queue with groups waiting for its time, and for its predecessor', async () => {
    const { reprise } = await openInstance(store);
    const queue = reprise.queue<string>('index', { groups: true, retry: { delays: ['1m'] } });
    const ran: string[] = [];
    queue.work(({ payload, attempt }) => {
      ran.push(payload);
      if (payload === 'b' && attempt === 1) throw new Error('Down');
    });
    const replace = (payload: string, runAt?: number) => queue.add(payload, { ...REPLACE, group: 'acme', runAt });
    await replace('a');
    await replace('b', START + MINUTE);
    await queue.add('timed', { group: 'other', runAt: START + HOUR });
    await reprise.advance(MINUTE - 1);
    expect(ran).toEqual([]);
    await reprise.advance(1);
    await replace('c');
    await reprise.advance(MINUTE - 1);
    expect(ran).toEqual(['b']);
    await reprise.advance(HOUR);
    expect(ran).toEqual(['b', 'b', 'c', 'timed']);
  });

  it('refuses options that cannot go with it', async () => {
    const { queue, replace } = queueOf(await openInstance(store));
    await expect(queue.add('a', { onDuplicate: 'replace' })).rejects.toThrow(/needs its key/);
    await expect(replace('a', { keyFor: '1h' })).rejects.toMatchObject(refusal('invalid_input'));
    await expect(queue.addFailed('a', 'No', REPLACE)).rejects.toMatchObject(refusal('invalid_input'));
  });
});
