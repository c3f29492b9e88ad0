import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { createHandler } from 'reprise-queue/http';
import { generateEvent } from '../generate-events.ts';
import { QUEUE } from '../systems/connection.ts';
import { time } from '../time.ts';
import { perSecond } from '../workloads/trial.ts';
import { countSuccesses, open } from './open.ts';

/** The jobs that have succeeded, at once or not. */
export async function countDone(database: string): Promise<number> {
  await using reprise = await open(database);
  const { succeeded, resolved } = await reprise.dlq.stats();
  return succeeded + resolved;
}

/** Adds jobs to the queue that holds the most entries. */
export async function load(database: string, jobs: number): Promise<void> {
  await using reprise = await open(database);
  const { total, succeeded } = await reprise.dlq.stats();
  for (let added = 0; added < jobs; added += 1000) {
    const length = Math.min(1000, jobs - added);
    await reprise
      .queue(QUEUE)
      .addMany(Array.from({ length }, (_, place) => generateEvent(total + succeeded + added + place)));
  }
}

/** Runs the jobs that `load` added. Each job throws `failures` times, and is retried without a wait. */
export async function drain(
  database: string,
  jobs: number,
  failures: number,
): Promise<{ attemptsPerSecond: number; peakMegabytes: number }> {
  await using reprise = await open(database);
  const successes = countSuccesses(reprise);
  let attempts = 0;
  const startedAt = performance.now();
  reprise.queue(QUEUE, { retry: { delays: [0, 0] } }).work(async ({ attempt }) => {
    attempts++;
    if (attempt <= failures) throw new Error('The upstream service is unavailable');
  });
  const elapsed = (await successes.reached(jobs)) - startedAt;
  assert.equal(attempts, jobs * (failures + 1));
  return { attemptsPerSecond: perSecond(attempts, elapsed), peakMegabytes: peakMegabytes() };
}

/** Serves an NDJSON export of every entry, and throws it away. */
export async function exportAll(database: string): Promise<Record<'memory' | 'time', Record<string, number>>> {
  await using reprise = await open(database);
  const handler = createHandler(reprise, { authorize: () => ({ name: 'bench', role: 'admin' }) });
  let lines = 0;
  const elapsed = await time(async () => {
    const { body } = await handler(new Request('http://localhost/v1/admin/dlq/export?status=all'));
    for await (const chunk of body ?? []) {
      const bytes = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
      for (let end = bytes.indexOf('\n'); end >= 0; end = bytes.indexOf('\n', end + 1)) lines++;
    }
  });
  assert.equal(lines, (await reprise.dlq.stats()).total);
  return { memory: { 'peak memory, exporting': peakMegabytes() }, time: { 'export of every entry': elapsed } };
}

/** The percentage of a core that a process uses, in all its threads, to wait on 200 empty queues, once it has warmed up. */
export async function idle(database: string, windowMs: number): Promise<number> {
  await using reprise = await open(database);
  for (let queue = 0; queue < 200; queue++) reprise.queue(`queue-${queue}`).work(() => {});
  await sleep(windowMs);
  const before = process.cpuUsage();
  const elapsed = await time(() => sleep(windowMs));
  const { user, system } = process.cpuUsage(before);
  return (100 * (user + system)) / 1000 / elapsed;
}

function peakMegabytes(): number {
  return process.resourceUsage().maxRSS / 1024;
}
