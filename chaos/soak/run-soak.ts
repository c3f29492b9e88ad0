import { writeConfig } from '../config.ts';
import type { Ledgers } from '../ledgers.ts';
import { operateBeside } from '../operate-beside.ts';
import { countMatching, DLQ } from '../operators.ts';
import { httpRoute, Producers } from '../producers.ts';
import { CHANNEL_PATH, startReceiver } from '../receiver.ts';
import { pause, type Run } from '../run.ts';
import type { ServeProcess } from '../serve-process.ts';
import { startProcesses } from '../start-processes.ts';
import type { StoreUnderTest } from '../stores/store-under-test.ts';
import { type RunOptions, withRun } from '../with-run.ts';
import { findLevels, type Level } from './levels.ts';
import { type Sample, takeReadings } from './sample.ts';

const WORKERS = 2;
const LARGEST_ADD = 50;
const RETENTION_MS = 20_000;
const SAMPLE_MS = 5000;

/**
 * The share of the jobs that must reach the receiver. Without this check, an installation that did no work would pass,
 * because nothing would grow.
 */
const LEAST_REACHED = 0.95;

export interface SoakOptions extends Omit<RunOptions, 'mount'> {
  readonly minutes: number;
  /** Jobs added each second, besides those of events, schedules and notifications. */
  readonly rate: number;
  /** Keeps the samples, the ledgers and the logs even if all is well. */
  readonly keep?: boolean;
  readonly onSample?: (sample: Sample) => void;
}

export interface SoakReport {
  readonly description: string;
  readonly work: Record<string, number>;
  readonly levels: readonly Level[];
  readonly surprises: readonly string[];
  readonly passed: boolean;
  readonly keptIn: string | null;
}

/** Keeps a database under a steady load with short retention, and judges whether what it uses levels off. */
export function runSoak(options: SoakOptions): Promise<SoakReport> {
  return withRun({ ...options, mount: false }, async (run, store, { attempt, keep }) => {
    const samples: Sample[] = [];
    await attempt(driveSoak(run, store, options, samples));
    const levels = findLevels(samples);
    // An entry may be removed between an operator's search and their action.
    const surprises = run.ledgers.surprises.read().flatMap(({ what, status }) => (status === 404 ? [] : [what]));
    const passed = surprises.length === 0 && levels.every(({ verdict }) => verdict !== 'grows');
    const keptIn = !passed || options.keep ? keep('samples.json', samples) : null;
    return { description: store.description, work: countWork(run.ledgers), levels, surprises, passed, keptIn };
  });
}

async function driveSoak(run: Run, store: StoreUnderTest, options: SoakOptions, samples: Sample[]): Promise<void> {
  const receiver = await startReceiver(run);
  const config = {
    ...writeConfig(receiver.url, { everything: { webhook: { url: receiver.url + CHANNEL_PATH } } }),
    retention: `${RETENTION_MS}ms`,
    resolvedRetention: `${RETENTION_MS}ms`,
  };
  const { servers, processes } = await startProcesses(run, store, config, 1, WORKERS);
  const total = options.minutes * 60 * options.rate;
  const producers = new Producers(run, total, LARGEST_ADD);
  const startedAt = Date.now();
  const passed = (): number => (Date.now() - startedAt) / (options.minutes * 60_000);

  async function repeat(step: () => Promise<void>): Promise<void> {
    while (passed() < 1) await Promise.all([step(), pause(run, SAMPLE_MS)]);
  }
  async function sample(): Promise<void> {
    const taken = { at: passed(), readings: await takeReadings(store, processes) };
    samples.push(taken);
    options.onSample?.(taken);
  }
  async function watch(): Promise<void> {
    await repeat(sample);
    if (receiver.reached < LEAST_REACHED * total) throw new Error(`${receiver.reached} of ${total} jobs got through`);
  }

  await operateBeside(
    { run, servers, producers, receiver, operators: 1 },
    Promise.all([
      producers.produce('producer', httpRoute(run, servers, 0), () => passed() * total),
      repeat(() => removeDeadLetters(servers[0] as ServeProcess)),
      watch(),
    ]),
  );
}

/**
 * Removes pending and discarded entries that are older than the retention, as an admin would. Reprise never deletes
 * them by itself.
 */
async function removeDeadLetters(server: ServeProcess): Promise<void> {
  const to = new Date(Date.now() - RETENTION_MS).toISOString();
  const confirmed = await countMatching(server, 'remove', { status: 'pending,discarded', to });
  if (confirmed) await server.call(`${DLQ}/remove-matching`, JSON.stringify(confirmed));
}

function countWork(ledgers: Ledgers): Record<string, number> {
  const deliveries = ledgers.deliveries.read();
  return {
    'jobs added': ledgers.acknowledged.read().flatMap(({ ids }) => ids).length,
    events: ledgers.eventCalls.read().flatMap(({ events }) => events).length,
    deliveries: deliveries.length,
    'deliveries that failed': deliveries.filter(({ status }) => status !== 200).length,
    "operators' actions": ledgers.actions.read().length,
    'messages to channels': ledgers.messages.read().length,
  };
}
