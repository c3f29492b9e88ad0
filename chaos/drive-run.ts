import { createReprise } from 'reprise-queue';
import { writeConfig } from './config.ts';
import { FaultSchedule, processFaults } from './faults.ts';
import { IS_KEYED, KeyedJobs } from './keyed-jobs.ts';
import type { KEYED_QUEUES } from './keyed-queues.ts';
import { recordLags } from './lags.ts';
import { operateBeside } from './operate-beside.ts';
import { httpRoute, libraryRoute, Producers } from './producers.ts';
import { addPulledJobs, startPullWorkers } from './pulled-jobs.ts';
import { startReceiver } from './receiver.ts';
import { addResumedJobs } from './resumed-jobs.ts';
import { pause, type Run } from './run.ts';
import { startProcesses } from './start-processes.ts';
import type { StoreUnderTest } from './stores/store-under-test.ts';

const SERVERS = 2;
const LARGEST_ADD = 500;
const MOST_BACKLOG = 20_000;
const STALL_MS = 60_000;

const UNFINISHED = `
  select (select count(*) from reprise_live where not ${IS_KEYED})
    + (select count(*) from reprise_entries where held = 1 and not ${IS_KEYED})
    + (select count(*) from reprise_bulk_chunks) as count`;

export interface Size {
  readonly jobs: number;
  readonly workers: number;
  readonly faults: number;
  /** SQL to run on the new tables. A test uses it to break the store on purpose, to show that the checks notice. */
  readonly sabotage?: string;
  /** What the processes are told in place of the limits and the order that are checked. It is for a test too. */
  readonly keyedQueues?: typeof KEYED_QUEUES;
  /** Called once a second with the run's progress. */
  readonly onProgress?: (progress: { acknowledged: number; reached: number; faults: number }) => void;
}

export interface Timings {
  /** Until the last add was acknowledged and the last fault lifted. */
  readonly faultsMs: number;
  /** From then until no work was left. */
  readonly drainMs: number;
}

/**
 * Starts the processes. Then it adds jobs, acts as operators and causes faults, and waits until no job is unfinished.
 */
export async function driveRun(run: Run, store: StoreUnderTest, size: Size): Promise<Timings> {
  const receiver = await startReceiver(run);
  const producers = new Producers(run, size.jobs, LARGEST_ADD);
  const schedule = new FaultSchedule(run, size.faults, size.jobs);
  let leastUnfinished = Infinity;
  let leastKeyed = Infinity;
  watch(run, () => {
    const progress = { acknowledged: producers.acknowledged, reached: receiver.reached, faults: schedule.started };
    size.onProgress?.(progress);
    return JSON.stringify({ ...progress, leastUnfinished, leastKeyed });
  });

  recordLags(run);

  const library = { name: 'library', slot: 'library', ready: true };
  const reprise = await createReprise({ database: await store.addressFor(library.slot) });
  reprise.on('error', () => {});
  run.defer(() => reprise.close());
  await store.execute(store.takeoverTriggerSql);
  if (size.sabotage) await store.execute(size.sabotage);

  const config = writeConfig(receiver.url, {}, size.keyedQueues);
  const { servers, processes } = await startProcesses(run, store, config, SERVERS, size.workers);
  const keyedJobs = new KeyedJobs(run, servers, size.keyedQueues);

  const stopPullWorkers = startPullWorkers(run, servers);

  const startedAt = Date.now();
  // Producers keep a little ahead of the deliveries and of the faults, so that adds go on for the whole run.
  const allowed = (): number =>
    Math.min(receiver.reached, schedule.nextPlace) + Math.min(MOST_BACKLOG, Math.ceil(size.jobs / 10));
  const routes = [httpRoute(run, servers, 0), httpRoute(run, servers, 1), libraryRoute(run, reprise)];
  const kinds = [...processFaults(run, processes, store.stopsWrites), ...store.faults(processes, library)];
  await operateBeside(
    { run, servers, producers, receiver, operators: 2 },
    Promise.all([
      // Run two producers on each route. With one, the workers would keep the queues empty, and faults would not hit a
      // backlog.
      ...[...routes, ...routes].map((route, index) => producers.produce(`producer ${index}`, route, allowed)),
      addResumedJobs(run, servers, () => producers.acknowledged < size.jobs),
      addPulledJobs(run, servers, () => producers.acknowledged < size.jobs),
      keyedJobs.work(() => producers.acknowledged < size.jobs),
      schedule.inflictAll(kinds, () => receiver.reached),
    ]),
  );

  const liftedAt = Date.now();
  await keyedJobs.finish(store.query, (left) => {
    leastKeyed = left;
  });
  for (;;) {
    const [unfinished] = await store.query<{ count: number }>(UNFINISHED);
    if (unfinished?.count === 0 && receiver.holding === 0) break;
    leastUnfinished = Math.min(leastUnfinished, unfinished?.count ?? Infinity);
    await pause(run, 100);
  }
  await stopPullWorkers();
  return { faultsMs: liftedAt - startedAt, drainMs: Date.now() - liftedAt };
}

/**
 * Fails the run if `progress` does not change for a minute. Each number in it moves in only one direction and has a
 * limit, so the run cannot go on for ever.
 */
function watch(run: Run, progress: () => string): void {
  let last = { state: '', at: Date.now() };
  const timer = setInterval(() => {
    const state = progress();
    if (state !== last.state) last = { state, at: Date.now() };
    else if (Date.now() - last.at > STALL_MS) run.fail(new Error(`Nothing moved for ${STALL_MS} ms at ${state}`));
  }, 1000).unref();
  run.signal.addEventListener('abort', () => clearInterval(timer));
}
