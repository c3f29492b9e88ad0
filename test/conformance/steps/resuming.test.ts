import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { type Handler, type Job, PermanentError, RepriseError, Snooze } from '../../../src/index.ts';
import type { Driver } from '../../../src/store/driver.ts';
import { describeEachStore, type TestStore } from '../../support/stores.ts';
import { openInstance } from '../instance.ts';
import { checkout } from './checkout.ts';

const RETRY = { delays: ['1s', '1s', '1s'] } as const;

/** Runs one job through its retries. `step` is `job.step`, and also adds the name to `ran` when the step runs. */
async function runJob(
  store: TestStore,
  handler: (step: (name: string, run?: () => unknown) => Promise<unknown>, job: Job) => unknown,
  options: object = {},
) {
  const instance = await openInstance(store);
  const ran: string[] = [];
  const queue = instance.reprise.queue('work', { resume: true, retry: RETRY, ...options });
  queue.work((job) => handler((name, run) => job.step(name, () => ran.push(name) && run?.()), job));
  const { id } = await queue.add({});
  await instance.reprise.advance('1m');
  return { ...instance, ran, id, read: () => instance.reprise.job(id) };
}

function failFirst(job: Job) {
  if (job.attempt === 1) throw new Error('down');
}

describeEachStore('Resuming', (store) => {
  it('skips the steps that are done on retries and on a replay, and keeps each key through an edit', async () => {
    const instance = await openInstance(store);
    const { queue, broken, names, keysOf, calls } = checkout(instance, { retry: { delays: ['1s', '1s'] } });
    const { id } = await queue.add({});
    await instance.reprise.advance('1m');
    expect(await instance.dlq.get(id)).toMatchObject({ status: 'pending', step: 'mail' });
    broken.clear();
    await instance.dlq.replay(id, { payload: { edited: true } });
    await instance.reprise.drain();

    expect(names()).toEqual(['charge', 'invoice', 'mail', 'mail', 'mail', 'mail']);
    expect(new Set(keysOf('mail')).size).toBe(1);
    expect(new Set(calls.map(({ key }) => key)).size).toBe(3);
    expect((await instance.reprise.job(id))?.result).toEqual([{ callNumber: 1 }, { callNumber: 2 }, { callNumber: 6 }]);
  });

  it('starts from the first step without resume, with the same keys', async () => {
    const instance = await openInstance(store);
    const { queue, names, keysOf } = checkout(instance, { resume: false, retry: { delays: ['1s'] } });
    const { id } = await queue.add({});
    await instance.reprise.advance('1m');

    expect(names()).toEqual(['charge', 'invoice', 'mail', 'charge', 'invoice', 'mail']);
    expect(new Set(keysOf('charge')).size).toBe(1);
    expect(await instance.reprise.job(id)).not.toHaveProperty('steps');
  });

  it('gives the same results, through JSON, on the first run and after a snooze', async () => {
    const seen: unknown[][] = [];
    const values = [undefined, null, new Date(0), { a: undefined, snake_Case: '\u0000\ud800' }];
    const { ran } = await runJob(store, async (step) => {
      seen.push(await Promise.all(values.map((value, index) => step(`step ${index}`, () => value))));
      if (seen.length === 1) throw new Snooze('1s');
    });

    const expected = [undefined, null, '1970-01-01T00:00:00.000Z', { snake_Case: '\u0000\ud800' }];
    expect(seen).toStrictEqual([expected, expected]);
    expect(ran).toHaveLength(4);
  });

  it('stores the steps around one whose error the handler catches', async () => {
    const { ran, read } = await runJob(store, async (step, job) => {
      await step('a');
      await step('optional', () => Promise.reject(new Error('no'))).catch(() => {});
      await step('b');
      failFirst(job);
    });

    expect(ran).toEqual(['a', 'optional', 'b', 'optional']);
    expect(await read()).toMatchObject({ status: 'resolved' });
  });

  it('waits for a step that is still running when another has failed the handler, and starts no more', async () => {
    const { ran, read } = await runJob(store, (step, job) =>
      Promise.all([
        step('slow', () => sleep(30).then(() => step('nested'))).then(() => step('after')),
        step('failing', () => failFirst(job)),
      ]),
    );

    expect(ran).toEqual(['slow', 'failing', 'nested', 'failing', 'after']);
    const { history = [] } = (await read()) ?? {};
    expect(history[0]).toMatchObject({ step: 'failing', error: 'down' });
    expect(history[0]?.steps.map(({ outcome }) => outcome)).toEqual(['succeeded', 'failed', 'succeeded']);
  });

  it("keeps the handler's error if a parallel step then outlasts the timeout", async () => {
    const { read } = await runJob(
      store,
      (step, { signal }) =>
        Promise.all([
          step('hanging', () => sleep(60_000, null, { signal })),
          step('failing', () => Promise.reject(new PermanentError('declined'))),
        ]),
      { timeout: '300ms' },
    );

    expect(await read()).toMatchObject({ status: 'pending', history: [{ error: 'declined', step: 'failing' }] });
  });

  it('stores a step that ends after the timeout, and starts no other in that attempt', async () => {
    const { ran, read } = await runJob(
      store,
      async (step, job) => {
        await step('late', () => new Promise((done) => job.signal.addEventListener('abort', () => done(1))));
        await step(`next ${job.attempt}`);
      },
      { timeout: '1s' },
    );

    expect(ran).toEqual(['late', 'next 2']);
    expect(await read()).toMatchObject({ status: 'resolved', history: [{ errorCode: 'timeout' }, {}] });
  });

  it('matches steps by name when a deploy adds, removes and reorders them', async () => {
    const { ran, read } = await runJob(store, async (step, job) => {
      const results = [];
      for (const name of job.attempt === 1 ? ['a', 'b', 'c'] : ['new', 'c', 'a'])
        results.push(await step(name, () => name));
      failFirst(job);
      return results;
    });

    expect(ran).toEqual(['a', 'b', 'c', 'new']);
    expect((await read())?.result).toEqual(['new', 'c', 'a']);
  });

  it('tells apart long names that begin alike', async () => {
    const { ran } = await runJob(store, async (step, job) => {
      await step(`${'x'.repeat(300)}1`);
      failFirst(job);
      await step(`${'x'.repeat(300)}2`);
    });

    expect(ran).toHaveLength(2);
  });

  it('runs a step with keep: false on every attempt, and leaves its result as it is', async () => {
    const seen: unknown[] = [];
    await runJob(store, async (_, job) => {
      seen.push(await job.step('token', () => new Set([job.attempt]), { keep: false }));
      failFirst(job);
    });

    expect(seen).toEqual([new Set([1]), new Set([2])]);
  });

  it('fails for good when a name is used twice, even if the handler catches that', async () => {
    const { ran, dlq, id } = await runJob(store, async (step) => {
      await step('send');
      await step('send').catch(() => {});
    });

    expect(ran).toEqual(['send']);
    expect(await dlq.get(id)).toMatchObject({
      reason: 'permanent',
      step: 'send',
      error: expect.stringContaining('twice'),
    });
  });

  it.each([
    ['too large', 'x'.repeat(101), 'larger than the limit of 100 bytes'],
    ['not JSON', { total: 1n }, 'result.total is a bigint'],
  ])('counts a step as done although its result is %s', async (_, result, problem) => {
    const { ran, dlq, id, reprise, read } = await runJob(
      store,
      async (step) => [typeof (await step('charge', () => result)), await step('mail', () => 'sent')],
      { maxPayloadBytes: 100 },
    );
    const entry = await dlq.get(id);
    expect(entry).toMatchObject({ reason: 'permanent', step: 'charge', error: expect.stringContaining(problem) });
    expect(entry?.error).toContain('"charge"');

    await dlq.replay(id);
    await reprise.drain();
    expect(ran).toEqual(['charge', 'mail']);
    expect((await read())?.result).toEqual(['undefined', 'sent']);
  });

  it('does not let a retry go on without a result that was lost', async () => {
    const { ran, dlq, id } = await runJob(store, (step, job) =>
      Promise.all([step('charge', () => sleep(20, new Map())), step('other', () => failFirst(job))]),
    );

    expect(ran).toEqual(['charge', 'other']);
    expect(await dlq.get(id)).toMatchObject({ reason: 'permanent', step: 'charge', attempts: 2 });
  });

  it('does not store a step that caught the refusal of a nested one', async () => {
    const { ran, dlq, id, reprise } = await runJob(store, async (step, job) => {
      await step('first');
      await step('outer', () => step(job.attempt === 1 ? 'first' : 'inner').catch(() => {}));
    });
    await dlq.replay(id);
    await reprise.drain();

    expect(ran).toEqual(['first', 'outer', 'outer', 'inner']);
  });

  it('keeps the steps of each job in a batch apart', async () => {
    const { reprise } = await openInstance(store);
    const ran: string[] = [];
    const queue = reprise.queue<string>('batches', { resume: true, retry: RETRY });
    const one: Handler<string> = async (job) => {
      const result = await job.step('charge', () => ran.push(job.payload) && job.payload);
      if (job.payload === 'b') failFirst(job);
      return result;
    };
    queue.workBatch((jobs) => jobs.map(one), { size: 3 });
    const added = await queue.addMany(['a', 'b', 'c']);
    await reprise.advance('1m');

    expect(ran).toEqual(['a', 'b', 'c']);
    expect(await Promise.all(added.map(async ({ id }) => (await reprise.job(id))?.result))).toEqual(['a', 'b', 'c']);
  });

  it.each(['before', 'after'])('waits out an outage that begins %s the commit of a step', async (when) => {
    let refusals = 3;
    const wrap = (driver: Driver): Driver => ({
      ...driver,
      async run(mode, statements) {
        if (!statements.some(({ name }) => name === 'storeSteps') || refusals-- <= 0)
          return driver.run(mode, statements);
        if (when === 'after') await driver.run(mode, statements);
        throw new RepriseError('unavailable', 'The database is away.');
      },
    });
    const instance = await openInstance(store, { wrap });
    const { queue, names } = checkout(instance, { retry: { delays: ['1s'] } });
    await queue.add({});
    await instance.reprise.advance('1m');

    expect(names()).toEqual(['charge', 'invoice', 'mail', 'mail']);
    expect(instance.backgroundErrors.splice(0)).toMatchObject([{ code: 'unavailable' }]);
  });

  it('refuses the step of a worker that has lost its lease, and stops that worker', async () => {
    const first = await openInstance(store);
    const second = await first.another();
    const ran: string[] = [];
    const handler =
      (worker: string, during: () => Promise<unknown>): Handler =>
      async (job) => {
        const result = await job.step('charge', () => during().then(() => worker));
        await job.step('mail', () => ran.push(`${worker} mails for ${result}`));
        if (job.attempt < 3) throw new Error('down');
      };
    const takeOver = async () => {
      first.clock.skip(60_000);
      second.reprise.queue('work', { resume: true, retry: RETRY }).work(handler('second', async () => {}));
      await second.reprise.drain();
    };
    const queue = first.reprise.queue('work', { resume: true, retry: RETRY });
    queue.work(handler('first', takeOver));
    // The first worker's renewal would otherwise keep the lease.
    await first.engine.parts.services.leases.periodicTask.stop();
    const { id } = await queue.add({});
    await first.reprise.drain();
    await second.reprise.advance('1m');

    expect(ran).toEqual(['second mails for second']);
    expect(await first.reprise.job(id)).toMatchObject({ status: 'resolved' });
  });
});
