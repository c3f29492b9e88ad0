import { expect, it } from 'vitest';
import { type Destination, HoldQueue, type Job, type QueueOptions, Snooze } from '../../src/index.ts';
import { HOUR, MINUTE, range, refusal, START } from '../conformance/instance.ts';
import { newClock, openQueue, summaries } from './vendors/vendor-queue.ts';

/** A destination as a class, whose methods need their `this`. */
class Crm {
  readonly kind = 'crm';
  readonly secrets = ['the-crm-key'];
  readonly retry = { every: '10m', ttl: '1h' };
  readonly concurrency = 3;
  fault: Error | null = null;
  calls = 0;
  closed = 0;

  deliver(job: Job) {
    this.calls++;
    if (this.fault) throw this.fault;
    return job.state;
  }

  close() {
    this.closed++;
  }
}

async function openCrm(fault: Error | null, options: QueueOptions = {}) {
  const crm = Object.assign(new Crm(), { fault });
  return { crm, ...(await openQueue({ destination: crm, ...options }, { clock: newClock() })) };
}

const revoked = () => new HoldQueue('The key the-crm-key is revoked', { code: 'revoked' });

it('gives its queue its kind, its secrets and its defaults, and is closed once', async () => {
  const { crm, reprise, send } = await openCrm(new Error('Refused the-crm-key'));
  const jobs = await send(1);
  expect(await jobs()).toMatchObject([
    { vendor: 'crm', error: 'Refused [redacted]', nextRetryAt: new Date(START + 10 * MINUTE) },
  ]);
  expect(await reprise.dlq.queue('events')).toMatchObject({
    kind: 'crm',
    concurrency: 3,
    breaker: { state: 'closed' },
  });
  await reprise.advance('2h');
  expect(await jobs()).toMatchObject([{ reason: 'expired', attempts: 7 }]);
  await Promise.all([reprise.close(), reprise.close()]);
  expect(crm.closed).toBe(1);
});

it("lets each of the queue's retry options win, and keeps the others", async () => {
  const { reprise, send } = await openCrm(new Error('Down'), { retry: { every: '25m' }, vendor: 'acme' });
  const jobs = await send(1);
  await reprise.advance('2h');
  expect(await jobs()).toMatchObject([{ vendor: 'acme', reason: 'expired', attempts: 3 }]);
});

it('may deliver in batches', async () => {
  const destination: Destination = { kind: 'crm', batchSize: 2, deliverBatch: (jobs) => jobs.map(() => jobs.length) };
  const { send } = await openQueue({ destination });
  expect(await (await send(1, 2, 3))()).toMatchObject([{ result: 2 }, { result: 2 }, { result: 1 }]);
});

it.each([
  { destination: { kind: 'crm' } },
  { destination: { deliver() {} } },
  { destination: { kind: 'crm', deliverBatch() {} } },
  { destination: { kind: 'crm', deliver() {}, retry: { every: 'often' } } },
  { destination: new Crm(), webhook: { url: 'http://127.0.0.1:1/' } },
])('refuses a destination that it could not run (%#)', async (options) => {
  await expect(openQueue(options as QueueOptions)).rejects.toMatchObject(refusal('invalid_input'));
});

it('holds its jobs on HoldQueue with no attempt used, says so, and goes on by itself', async () => {
  const { crm, reprise, send } = await openCrm(revoked());
  const states: string[] = [];
  reprise.on('breaker', ({ state }) => states.push(state));
  const jobs = await send(...range(30));
  await reprise.advance(2 * HOUR);
  expect(new Set(summaries(await jobs()))).toEqual(new Set(['queued 0']));
  expect(await reprise.dlq.stats()).toMatchObject({ held: 30, heldQueues: [{ reason: 'breaker' }] });
  // One probe a minute, after the jobs that had started.
  expect(crm.calls).toBeLessThan(30 + 125);

  crm.fault = null;
  await reprise.advance('2m');
  expect(new Set(summaries(await jobs()))).toEqual(new Set(['succeeded 1']));
  expect(states).toEqual(['open', 'closed']);
});

it('keeps the snooze state of a job that is held', async () => {
  const { crm, reprise, send } = await openCrm(new Snooze('1m', { state: 'receipt' }));
  const jobs = await send(1);
  crm.fault = revoked();
  await reprise.advance('2m');
  crm.fault = null;
  await reprise.advance('2m');
  expect(await jobs()).toMatchObject([{ attempts: 1, result: 'receipt' }]);
});

it('takes HoldQueue for an ordinary failure without a breaker, and in a single replay', async () => {
  const unguarded = await openCrm(revoked(), { breaker: false });
  expect(summaries(await (await unguarded.send(1))())).toEqual(['retrying 1 revoked']);

  const { crm, reprise, send } = await openCrm(new Error('Down'), { retry: { maxRetries: 0 } });
  const jobs = await send(1);
  crm.fault = revoked();
  await reprise.dlq.replay((await jobs())[0].id);
  await reprise.drain();
  expect(await jobs()).toMatchObject([{ status: 'pending', attempts: 2, error: 'The key [redacted] is revoked' }]);
});
