import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Reprise } from 'reprise-queue';
import { Counter } from '../counter.ts';
import { type AnalyticsEvent, generateEvent } from '../generate-events.ts';
import { median } from '../median.ts';
import { type Connection, QUEUE } from '../systems/connection.ts';
import { measureDeadLetter } from '../workloads/attempts.ts';
import { perSecond, type Trial } from '../workloads/trial.ts';
import type { Figures, Finding } from './catalog.ts';

const KEY_LOOKUPS = 51;
const SCANS = 5;
const SUCCESSES = 2000;
const REPLAYED = 50_000;

const KEY = 'ms by search key';
const FIELD = 'ms by another field';
const Q = 'ms by q';
const RANGE = 'ms by a range';
const EVERY = 'ms if all match';
const IDLE = 'ms to start a job (p99)';
const BUSY = 'ms during a filter';
const CLUES = 'ms for clues';
const PLAIN = 'replayed/s';
const PATCHED = 'patched/s';

/** Makes every job a dead letter, and times what an operator then does. A peer only finds them by their payloads. */
export async function measureTriage(trial: Trial): Promise<Figures> {
  await measureDeadLetter(trial);
  // The events are dropped, or collecting garbage around them would be most of what is timed.
  const entries = trial.events.splice(0).length;
  await using connection = await trial.connect();
  const { findBy, reprise } = connection;
  assert(findBy, 'This system cannot find a dead letter by its payload');

  // No two measurements look for the same events, or the first would fill the caches for the second.
  let measurements = 0;
  function timeFinding(times: number, find: (event: AnalyticsEvent) => Promise<number>): Promise<number> {
    const first = Math.floor((++measurements * entries) / times / 4);
    const eventAt = (index: number) => generateEvent(first + Math.floor((index * entries) / times));
    return medianMs(times, async (index) => assert.equal(await find(eventAt(index)), 1));
  }
  const finding = {
    [FIELD]: await timeFinding(SCANS, ({ properties }) => findBy(['properties', 'order_id'], properties.order_id)),
    [KEY]: await timeFinding(reprise ? KEY_LOOKUPS : SCANS, ({ message_id }) => findBy(['message_id'], message_id)),
  };
  if (!reprise) return finding;

  const byQ = await timeFinding(KEY_LOOKUPS, async ({ message_id: q }) => (await reprise.dlq.search({ q })).total);
  const timeCounting = (where: string, total: number): Promise<number> =>
    medianMs(3, async () => assert.equal((await reprise.dlq.search({ where })).total, total));
  const highest = generateEvent(entries - 1).properties.order_id;
  const hundredth = Math.ceil(entries / 100);
  return {
    ...finding,
    [Q]: byQ,
    [RANGE]: await timeCounting(`properties.order_id>${highest - hundredth}`, hundredth),
    [EVERY]: await timeCounting('properties.currency=EUR', entries),
    ...(await measureDelays(reprise, trial.smoke ? 50 : 3000)),
    ...(await measureRecovery(connection, reprise, entries)),
  };
}

export function judgeTriage(own: Figures, peer: Figures | undefined): Finding[] {
  const of = (name: string): number => own[name] ?? Number.NaN;
  const slowest = Math.max(of(FIELD), of(RANGE), of(EVERY));
  return [
    { target: 'a search key within 1 ms of q', met: of(KEY) <= of(Q) + 1 },
    ...(peer ? [{ target: 'another field no slower than pg-boss', met: of(FIELD) <= (peer[FIELD] ?? 0) }] : []),
    { target: 'every filter under 2 s', met: slowest < 2000 },
    { target: 'jobs start within 25 ms of their usual time', met: of(BUSY) <= of(IDLE) + 25 },
    { target: 'clues under 500 ms', met: of(CLUES) < 500 },
    { target: 'patched at half the plain rate', met: of(PATCHED) >= of(PLAIN) / 2 },
  ];
}

/** The time from an add to the start of its handler: first with nothing else to do, and then during the slowest filter. */
async function measureDelays(reprise: Reprise, forMs: number): Promise<Figures> {
  const queue = reprise.queue<number>('deliveries');
  const starts = new Counter();
  queue.work(() => starts.add());
  let added = 0;
  async function sample(): Promise<number> {
    const delays: number[] = [];
    for (const end = performance.now() + forMs; performance.now() < end; ) {
      // The time is taken before the pause, so that a blocked event loop counts as a delay too.
      const dueAt = performance.now() + 10;
      await sleep(10);
      await queue.add(added++);
      delays.push((await starts.reached(added)) - dueAt);
    }
    return delays.sort((a, b) => a - b)[Math.floor(delays.length * 0.99)] ?? Number.NaN;
  }
  const idle = await sample();
  let sampling = true;
  const filtering = (async () => {
    while (sampling) await reprise.dlq.search({ where: 'properties.currency=EUR' });
  })();
  const busy = await sample();
  sampling = false;
  await filtering;
  return { [IDLE]: idle, [BUSY]: busy };
}

/** Adds jobs that succeed and differ in one field, reads the clues, and replays two equal sets of dead letters. */
async function measureRecovery(connection: Connection, reprise: Reprise, entries: number): Promise<Figures> {
  const { dlq } = reprise;
  const good = Array.from({ length: SUCCESSES }, (_, index) => generateEvent(index));
  await connection.addMany(good.map((event) => ({ ...event, properties: { ...event.properties, currency: 'USD' } })));
  let corrected = 0;
  const worker = await connection.prepareWorker({
    handler: async ({ properties }) => void (properties.currency === 'USD' && corrected++),
  });
  await worker.start();
  await worker.settled(SUCCESSES);
  const [cause] = (await dlq.causes()).items;
  const clues = await medianMs(3, async () =>
    assert.match((await dlq.clues(cause?.id ?? '')).items[0]?.where ?? '', /currency/),
  );

  // One request takes at most 50,000. Where there are fewer than twice as many, a condition divides them.
  const count = Math.min(REPLAYED, Math.floor(entries / 2));
  let settled = SUCCESSES;
  async function replay(round: number, patch?: object): Promise<number> {
    const where = count < REPLAYED ? `properties.order_id<${generateEvent(count * round).properties.order_id}` : [];
    const filter = { queue: QUEUE, where };
    const { matched } = await dlq.replayMatching({ filter, dryRun: true });
    const startedAt = performance.now();
    await dlq.replayMatching({ filter, patch, rate: 100_000, confirmCount: matched });
    settled += count;
    return perSecond(count, (await worker.settled(settled)) - startedAt);
  }
  const plain = await replay(1);
  const patched = await replay(2, { properties: { currency: 'USD' } });
  assert.equal(corrected, SUCCESSES + count);
  return { [CLUES]: clues, [PLAIN]: plain, [PATCHED]: patched };
}

async function medianMs(times: number, run: (index: number) => Promise<void>): Promise<number> {
  const durations: number[] = [];
  for (let index = 0; index < times; index++) {
    const startedAt = performance.now();
    await run(index);
    durations.push(performance.now() - startedAt);
  }
  return median(durations);
}
