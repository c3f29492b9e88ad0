import { createReprise } from 'reprise-queue';
import { type RabbitMqServer, startRabbitMqServer } from '../../test/support/rabbitmq-server.ts';
import { DATABASE } from '../faults.ts';
import { Random } from '../random.ts';
import { pause, type Run, until } from '../run.ts';
import type { ServeProcess } from '../serve-process.ts';
import { startProcesses } from '../start-processes.ts';
import type { StoreUnderTest } from '../stores/store-under-test.ts';
import { type RunOptions, withRun } from '../with-run.ts';
import { LEASE_MS } from '../workload.ts';
import { BrokerApp, DEAD_LETTERS } from './broker-app.ts';

export const BRIDGE_PROMISE =
  'Each message that RabbitMQ confirmed reached its consumer through the bridge, with its bytes';

const MESSAGES_FOR_A_FAULT = 500;
const MESSAGES_IN_AN_OUTAGE = 100;
const WORKERS = 2;

/** The run gives up when nothing has changed for this long. */
const STALL_MS = 60_000;

export interface BridgeReport {
  readonly figures: Record<string, number>;
  readonly problems: readonly string[];
  /** The folder of the logs, which is kept only if something is wrong. */
  readonly keptIn: string | null;
}

interface Scene {
  readonly run: Run;
  readonly store: StoreUnderTest;
  readonly broker: RabbitMqServer;
  readonly app: BrokerApp;
  readonly workers: readonly ServeProcess[];
}

/** Sends failing messages through a real broker and two workers' bridge, while each of the parts is killed in turn. */
export function runBridge(options: RunOptions & { readonly bridgeFaults: number }): Promise<BridgeReport> {
  return withRun(options, async (run, store, { attempt, keep }) => {
    const broker = await startRabbitMqServer();
    run.defer(broker.stop);
    const app = new BrokerApp(run, broker.url);
    await app.connect();
    const billing = {
      rabbitmq: { url: broker.url, deadLetters: DEAD_LETTERS, settle: '300ms', prefetch: 50 },
      retry: { delays: ['20ms', '20ms', '20ms'] },
    };
    const config = { lease: `${LEASE_MS}ms`, logLevel: 'error', queues: { billing } };
    const { processes: workers } = await startProcesses(run, store, config, 0, WORKERS);
    const scene = { run, store, broker, app, workers };
    const unfinished = await attempt(inflictFaults(scene, options.bridgeFaults).then(() => drain(scene)));

    const { confirmed, accepted, altered, duplicates } = app;
    const problems = [
      ...run.ledgers.surprises.read().map(({ what }) => what),
      ...(unfinished ? [`${unfinished} entries were never resolved`] : []),
      ...[...confirmed].filter((number) => !accepted.has(number)).map((number) => `Message ${number} was lost`),
      ...[...altered].map((number) => `Message ${number} arrived with other bytes`),
    ];
    const figures = { confirmed: confirmed.size, accepted: accepted.size, duplicates, faults: options.bridgeFaults };
    return { figures, problems, keptIn: problems.length > 0 ? keep('violations.json', problems) : null };
  });
}

/** Each fault comes at a random point of the way of some new messages. Every kind comes once before any comes again. */
async function inflictFaults({ run, store, broker, app, workers }: Scene, count: number): Promise<void> {
  const random = new Random(run.seed, 'bridge');
  const ofDatabase = store.faults(workers, { ...DATABASE, slot: '' }).find(({ targets }) => targets.includes(DATABASE));
  // A worker that cannot write holds dead letters that are not stored, and must not have acknowledged them.
  const killWithLettersInHand = async (): Promise<void> => {
    await pause(run, 50);
    await app.publish(MESSAGES_IN_AN_OUTAGE);
    await pause(run, 200);
    for (const worker of workers) worker.signal('SIGKILL');
  };
  const kinds = [
    () => {
      for (const worker of random.shuffle(workers).slice(0, random.between(1, WORKERS))) worker.signal('SIGKILL');
    },
    () => ofDatabase?.inflict(DATABASE, random),
    () => Promise.all([ofDatabase?.inflict(DATABASE, random), killWithLettersInHand()]),
    () => broker.restart().then(() => app.connect()),
  ];
  let planned: typeof kinds = [];
  for (let done = 0; done < count; done++) {
    if (planned.length === 0) planned = random.shuffle(kinds);
    await until(run, () => workers.every(({ ready }) => ready));
    const goal = app.accepted.size + random.between(1, MESSAGES_FOR_A_FAULT / 2);
    await app.publish(MESSAGES_FOR_A_FAULT);
    const stall = setTimeout(() => run.fail(new Error('The bridge stood still')), STALL_MS);
    await until(run, () => app.accepted.size >= goal).finally(() => clearTimeout(stall));
    await planned.pop()?.();
  }
}

/** Fixes the consumer, and replays the dead letters until all have arrived. It returns how many entries are not resolved. */
async function drain({ run, store, app }: Scene): Promise<number> {
  app.isFixed = true;
  const reprise = await createReprise({ database: await store.addressFor('library') });
  run.defer(() => reprise.close());
  let last = { left: Infinity, at: Date.now() };
  for (; ; await pause(run, 200)) {
    const { events } = await reprise.dlq.search({ status: 'pending', limit: 200 });
    await Promise.all(events.map(({ id }) => reprise.dlq.replay(id)));
    const { total, resolved } = await reprise.dlq.stats();
    const left = total - resolved + [...app.confirmed].filter((number) => !app.accepted.has(number)).length;
    if (left < last.left) last = { left, at: Date.now() };
    if (left === 0 || Date.now() - last.at > STALL_MS) return total - resolved;
  }
}
