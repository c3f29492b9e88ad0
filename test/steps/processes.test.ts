import { expect, it, onTestFinished } from 'vitest';
import { createReprise } from '../../src/index.ts';
import { CLEAN_EXIT, runScript, type ScriptTools } from '../support/script-process.ts';
import { describeEachAddressableStore } from '../support/stores.ts';
import { waitFor } from '../support/wait-for.ts';

/** The attempt decides what goes wrong: two kills, then two failures of the mail, then a kill during the replay. */
function shop({ reprise, say }: ScriptTools) {
  const die = () => process.kill(process.pid, 'SIGKILL');
  reprise.queue('checkout', { resume: true, lease: '1s', retry: { delays: [10] } }).work(async (job) => {
    const charge = await job.step('charge', ({ key }) => {
      say(`charge ${key}`);
      return { id: `ch_${job.attempt}` };
    });
    if (job.attempt === 1) die();
    await job.step('invoice', ({ key }) => {
      say(`invoice ${key}`);
      if (job.attempt === 2) die();
    });
    if (job.attempt === 5) die();
    await job.step('mail', () => {
      if (job.attempt < 5) throw new Error('The mail server is down');
      say(`mail ${charge.id}`);
    });
  });
}

describeEachAddressableStore('Steps in real processes', (store) => {
  async function connect() {
    const { database } = await store.create();
    const reprise = await createReprise({ database });
    onTestFinished(() => reprise.close());
    return { database, reprise, queue: reprise.queue('checkout') };
  }

  it('charges the card once through kills, retries and a replay', async () => {
    const { database, reprise, queue } = await connect();
    const { id } = await queue.add({});
    const workers: ReturnType<typeof runScript>[] = [];
    const start = () => workers[workers.push(runScript({ database }, shop)) - 1];
    const reaches = (status: string) => waitFor(async () => expect(await reprise.job(id)).toMatchObject({ status }));

    expect(await start()?.ended).toMatchObject({ signal: 'SIGKILL' });
    expect(await start()?.ended).toMatchObject({ signal: 'SIGKILL' });
    const third = start();
    await reaches('pending');
    await reprise.dlq.replay(id);
    expect(await third?.ended).toMatchObject({ signal: 'SIGKILL' });
    start();
    await reaches('resolved');

    const lines = workers.flatMap((worker) => worker.lines);
    expect(lines.map((line) => line.split(' ')[0])).toEqual(['charge', 'invoice', 'invoice', 'mail']);
    // A kill inside a step repeats it, with the same key.
    expect(lines[1]).toBe(lines[2]);
    expect(lines[3]).toBe('mail ch_1');
  }, 60_000);

  it('stores a step that ends during a shutdown, and does not let a handler succeed without the next', async () => {
    const { database, reprise, queue } = await connect();
    const { id } = await queue.add({});
    const leaving = runScript({ database }, ({ reprise, say }) => {
      reprise.queue('checkout', { resume: true }).work(async (job) => {
        await job.step('charge', () => {
          setTimeout(() => reprise.close({ grace: 0 }));
          return new Promise((done) => job.signal.addEventListener('abort', () => done('by the first')));
        });
        await job.step('mail', () => say('mail')).catch(() => {});
      });
    });
    expect(await leaving.ended).toEqual(CLEAN_EXIT);
    expect(leaving.lines).toEqual([]);

    reprise.queue('checkout', { resume: true }).work((job) => job.step('charge', () => 'by the second'));
    await waitFor(async () => expect(await reprise.job(id)).toMatchObject({ attempts: 1, result: 'by the first' }));
  });
});
