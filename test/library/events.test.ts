import { runInNewContext } from 'node:vm';
import { expect, it, onTestFinished, vi } from 'vitest';
import { historyOf, openFresh, waitForJob } from '../support/live-reprise.ts';
import { describeEachAddressableStore } from '../support/stores.ts';
import { waitFor } from '../support/wait-for.ts';

const FAULTY_LISTENERS = {
  throws: () => {
    throw new Error('listener broke');
  },
  rejects: () => Promise.reject(new Error('listener broke')),
  'rejects a promise of another realm': () => runInNewContext('Promise.reject(new Error("listener broke"))'),
};

describeEachAddressableStore('events', (store) => {
  async function openWithWorker() {
    const { reprise } = await openFresh(store, { secrets: ['hunter2-hunter2'] });
    const queue = reprise.queue<number>('work', { retry: { delays: ['10ms'] } });
    queue.work(({ payload: failures, attempt }) => attempt > failures || Promise.reject(new Error('down')));
    const run = async (failures: number, status: string) =>
      waitForJob(reprise, (await queue.add(failures)).id, { status });
    return { reprise, run };
  }

  it('tells of each committed outcome', async () => {
    const { reprise, run } = await openWithWorker();
    const events: unknown[] = [];
    for (const name of ['succeeded', 'retrying', 'pending', 'resolved'] as const) {
      reprise.on(name, (event) => events.push({ name, ...event }));
    }
    const [first, second, third] = [await run(0, 'succeeded'), await run(1, 'resolved'), await run(2, 'pending')];

    await waitFor(() =>
      expect(events).toMatchObject([
        { name: 'succeeded', id: first.id, queue: 'work', attempts: 1, error: null },
        { name: 'retrying', id: second.id, error: 'down', errorCode: 'delivery_failed', nextRetryAt: expect.any(Date) },
        { name: 'resolved', id: second.id, attempts: 2 },
        { name: 'retrying', id: third.id },
        { name: 'pending', id: third.id, reason: 'exhausted', nextRetryAt: null },
      ]),
    );
  });

  it.each(Object.entries(FAULTY_LISTENERS))('contains a listener that %s', async (_, faulty) => {
    const { reprise, run } = await openWithWorker();
    const [later, onError] = [vi.fn(), vi.fn()];
    reprise.on('succeeded', faulty);
    reprise.on('succeeded', later);
    reprise.on('error', onError);

    expect(await run(0, 'succeeded')).toMatchObject({ history: historyOf('succeeded') });
    await waitFor(() => expect(onError.mock.calls).toMatchObject([[{ message: 'listener broke' }]]), 5000);
    expect(later).toHaveBeenCalledOnce();
  });

  it('prints, with secrets masked, an error that no listener takes', async () => {
    const print = vi.spyOn(console, 'error').mockImplementation(() => {});
    onTestFinished(() => print.mockRestore());
    const { reprise, run } = await openWithWorker();
    reprise.on('succeeded', () => Promise.reject(new Error('cannot log in with hunter2-hunter2')));
    await run(0, 'succeeded');
    await waitFor(() => expect(print).toHaveBeenCalledOnce());
    reprise.on('error', FAULTY_LISTENERS.throws);
    await run(0, 'succeeded');
    await waitFor(() => expect(print).toHaveBeenCalledTimes(2));

    const [unheard, fromListener] = print.mock.calls.map((parts) => parts.join(' '));
    expect(unheard).toContain('cannot log in with [redacted]');
    expect(unheard).not.toContain('hunter2');
    expect(fromListener).toContain('listener broke');
  });

  it('stops only the subscription that is ended', async () => {
    const { reprise, run } = await openWithWorker();
    const listener = vi.fn();
    const stop = reprise.on('succeeded', listener);
    reprise.on('succeeded', listener);
    stop();
    stop();

    await run(0, 'succeeded');
    await reprise.close();
    expect(listener).toHaveBeenCalledOnce();
  });

  it('refuses an unknown event, and a listener that is not a function', async () => {
    const { reprise } = await openFresh(store);
    expect(() => reprise.on('suceeded' as never, () => {})).toThrow(/no event "suceeded".*succeeded/);
    expect(() => reprise.on('succeeded', undefined as never)).toThrow(/function/);
  });
});
