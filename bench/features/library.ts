import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Queue } from 'reprise-queue';
import { callTogether } from '../call-together.ts';
import { generateEvents } from '../generate-events.ts';
import { countSuccesses, open } from '../probes/open.ts';
import { startReceiver } from '../servers/start-receiver.ts';
import { DELIVERY_CONCURRENCY, QUEUE } from '../systems/connection.ts';
import { medianOf, type Timings, time } from '../time.ts';

/** Adds and drains small and large payloads. Their text is random, so that no store can compress it away. */
export async function timePayloads(database: string, jobs: number): Promise<Timings> {
  await using reprise = await open(database);
  const timings: Timings = {};
  for (const [size, bytes, count] of [
    ['50 bytes', 50, jobs],
    ['200 kB (a 100th as many)', 200_000, Math.ceil(jobs / 100)],
  ] as const) {
    const queue = reprise.queue(`bytes-${bytes}`);
    const payloads = Array.from({ length: count }, () => ({
      text: randomBytes(bytes)
        .toString('base64')
        .slice(0, bytes - 11),
    }));
    timings[`add, ${size}`] = await time(() => callTogether(payloads, (payload) => queue.add(payload)));
    timings[`addMany in one call, ${size}`] = await time(() => queue.addMany(payloads));
    const successes = countSuccesses(reprise);
    timings[`drain of both, ${size}`] = await time(() => {
      queue.work((job) => assert(job.payload));
      return successes.reached(2 * count);
    });
  }
  return timings;
}

/** Drains loaded queues, one or many, with each kind of handler. */
export async function timeHandlers(database: string, jobs: number): Promise<Timings> {
  let cases = 0;
  const drain = async (queueCount: number, count: number, serve: (queue: Queue) => void): Promise<number> => {
    await using reprise = await open(database);
    cases++;
    const events = Object.values(Object.groupBy(generateEvents(count), (_, index) => index % queueCount));
    const queues = events.map((_, index) => reprise.queue(`queue-${cases}-${index}`));
    await Promise.all(queues.map((queue, index) => queue.addMany(events[index] ?? [])));
    const successes = countSuccesses(reprise);
    return await time(() => {
      queues.forEach(serve);
      return successes.reached(count);
    });
  };
  const instant = (queue: Queue): unknown => queue.work(() => {});
  const slow = (queue: Queue): unknown => queue.work(() => sleep(50));
  return {
    'instant handler, 1 queue': await drain(1, jobs, instant),
    'instant handler, 200 queues': await drain(200, jobs, instant),
    '50 ms handler, 1 queue (a 50th as many)': await drain(1, Math.ceil(jobs / 50), slow),
    '50 ms handler, 200 queues': await drain(200, jobs, slow),
    workBatch: await drain(1, jobs, (queue) => queue.workBatch(() => {})),
  };
}

export async function timeSignedDelivery(database: string, jobs: number): Promise<Timings> {
  await using reprise = await open(database);
  const receiver = await startReceiver();
  await reprise.queue(QUEUE).addMany(generateEvents(jobs));
  const successes = countSuccesses(reprise);
  const webhook = { url: receiver.url, secret: `whsec_${randomBytes(32).toString('base64')}` };
  const elapsed = await time(() => {
    reprise.queue(QUEUE, { webhook, concurrency: DELIVERY_CONCURRENCY });
    return successes.reached(jobs);
  });
  assert.equal((await receiver.send('report')).accepted.length, jobs);
  return { 'signed delivery': elapsed };
}

/** Schedules that are all due in the same second. */
export async function timeSchedules(database: string, count: number): Promise<Timings> {
  await using reprise = await open(database);
  const successes = countSuccesses(reprise);
  reprise.queue(QUEUE).work(() => {});
  const declareAll = (cron: string): Promise<number> =>
    time(async () => {
      for (let index = 0; index < count; index++) await reprise.schedule(`schedule-${index}`, { queue: QUEUE, cron });
    });
  const declare = await declareAll('0 0 29 2 *');
  // The due time is far enough ahead that every schedule can be moved to it before it arrives.
  const tick = new Date(1000 * Math.ceil((Date.now() + 1000 + 2 * declare) / 1000));
  await declareAll(`${tick.getUTCSeconds()} ${tick.getUTCMinutes()} * * * *`);
  assert(Date.now() < tick.getTime(), 'The schedules were not declared in time for their tick');
  await successes.reached(count);
  return {
    'declare, one at a time': declare,
    'from the tick to the last success': Date.now() - tick.getTime(),
    list: await medianOf(3, () => time(async () => assert.equal((await reprise.schedules.list()).total, count))),
  };
}
