import { setTimeout } from 'node:timers/promises';
import { Counter } from '../counter.ts';
import { median } from '../median.ts';
import { checkCounts, type Trial } from './trial.ts';

const SAMPLES = 300;
// Long enough for the previous job's outcome to be committed and the worker to go back to waiting.
const IDLE_MS = 10;

/** Median milliseconds from calling add to the start of the handler, on an idle queue. */
export async function measureLatency(trial: Trial): Promise<number> {
  const latencies = await sampleLatencies(trial);
  await checkCounts(trial, { succeeded: latencies.length });
  return median(latencies);
}

async function sampleLatencies({ events, connect }: Trial): Promise<number[]> {
  await using connection = await connect({ tuning: 'latency' });
  const starts = new Counter();
  const worker = await connection.prepareWorker({ handler: async () => starts.add() });
  await worker.start();

  const latencies: number[] = [];
  for (const event of events.slice(0, SAMPLES)) {
    await setTimeout(IDLE_MS);
    const calledAt = performance.now();
    await connection.add(event);
    latencies.push((await starts.reached(latencies.length + 1)) - calledAt);
  }
  await worker.settled(latencies.length);
  return latencies;
}
