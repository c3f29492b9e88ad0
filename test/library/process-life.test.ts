import { expect, it } from 'vitest';
import { openFresh, openReprise, waitForJob } from '../support/live-reprise.ts';
import { CLEAN_EXIT, runScript, type ScriptTools } from '../support/script-process.ts';
import { describeEachAddressableStore } from '../support/stores.ts';
import { waitFor } from '../support/wait-for.ts';

const ADDING_SCRIPTS: Record<string, (tools: ScriptTools) => unknown> = {
  'awaits its add and closes': ({ reprise }) =>
    reprise
      .queue('work')
      .add(1)
      .then(() => reprise.close()),
  'never closes': ({ reprise }) => reprise.queue('work').add(1, { delay: '1h' }),
  'does not await its add': ({ reprise }) => void reprise.queue('work').add(1),
  'closes without awaiting its add': ({ reprise }) => {
    void reprise.queue('work').add(1);
    return reprise.close();
  },
};

describeEachAddressableStore('the life of a process', (store) => {
  it.each(Object.entries(ADDING_SCRIPTS))('ends by itself, the job stored, when a script %s', async (_, script) => {
    const { database } = await store.create();

    expect(await runScript({ database }, script).ended).toEqual(CLEAN_EXIT);
    expect(await (await openReprise(database)).dlq.stats()).toMatchObject({ queued: 1 });
  });

  it('is kept alive by a worker until it closes, and leaves no timer behind', async () => {
    const { reprise, database } = await openFresh(store);
    const worker = runScript({ database }, ({ reprise, say }) => {
      reprise.queue('work', { timeout: '1h' }).work(() => {});
      process.once('SIGTERM', () => reprise.close({ grace: '1h' }));
      say('ready');
    });
    await worker.said('ready');
    const { id } = await reprise.queue('work').add(1, { delay: '1s' });

    await waitForJob(reprise, id, { status: 'succeeded' });
    expect(await worker.kill('SIGTERM')).toEqual(CLEAN_EXIT);
  });

  it('loses no job to kill -9 once its add has resolved', async () => {
    const { database } = await store.create();
    const producer = runScript({ database }, ({ reprise, say }) =>
      Promise.all(
        Array.from({ length: 8 }, async (_, caller) => {
          for (let count = 0; ; count++) {
            const payload = `${caller}-${count}`;
            say(`${(await reprise.queue('work').add(payload)).id} ${payload}`);
          }
        }),
      ),
    );
    await waitFor(() => expect(producer.lines.length).toBeGreaterThan(200));
    expect(await producer.kill('SIGKILL')).toMatchObject({ signal: 'SIGKILL' });

    const reprise = await openReprise(database, { background: false });
    const delivered: string[] = [];
    reprise.queue('work').work(({ id, payload }) => void delivered.push(`${id} ${payload}`));
    await reprise.tick();
    expect(delivered).toEqual(expect.arrayContaining(producer.lines));
  });

  it('can be closed twice, and then refuses every call', async () => {
    const { reprise } = await openFresh(store);
    const queue = reprise.queue('work');
    const { id } = await queue.add(1);
    await Promise.all([reprise.close(), reprise.close()]);
    await reprise.close();

    const calls = [
      () => queue.add(1),
      () => queue.addMany([1]),
      () => queue.addFailed(1, new Error('down')),
      () => queue.pause(),
      async () => queue.work(() => {}),
      () => reprise.job(id),
      () => reprise.tick(),
      () => reprise.dlq.search(),
      () => reprise.dlq.discard(id),
    ];
    for (const call of calls) await expect(call(), `${call}`).rejects.toMatchObject({ code: 'closed' });
    expect(await reprise.isReady()).toBe(false);
  });
});
