import { setTimeout as sleep } from 'node:timers/promises';
import { pause, until } from '../run.ts';
import { LEASE_MS } from '../workload.ts';
import { awaitCounts, type Drill } from './drill.ts';

/** The extra time that each drill's limit allows for a restart, for polling and for a slow machine. */
const SLACK_MS = 6000;

const HANDLER_MS = 1000;
const JOBS = 200;

const numbers = (length: number): number[] => Array.from({ length }, (_, index) => index);

const kill: Drill = {
  queue: 'kill',
  promise: `The ${JOBS} jobs of a killed worker are done in about a lease and one handler's time`,
  options: { concurrency: JOBS },
  boundMs: LEASE_MS + HANDLER_MS + SLACK_MS,
  async cause({ run, reprise, queue, worker, answerWith }) {
    let received = 0;
    answerWith(() => (++received <= JOBS ? new Promise(() => {}) : sleep(HANDLER_MS, 200)));
    await reprise.queue(queue).addMany(numbers(JOBS));
    await until(run, () => received === JOBS);
    worker.signal('SIGKILL');
  },
  recovered: { succeeded: JOBS },
};

/** At the default concurrency, a job that crashes its worker becomes a dead letter after this many crashes. */
const CRASHES = 4;

const poison: Drill = {
  queue: 'poison',
  promise: `A job that kills its worker is the only dead letter among ${JOBS}`,
  options: {},
  boundMs: CRASHES * (LEASE_MS + SLACK_MS),
  async cause({ reprise, queue, worker, answerWith }) {
    answerWith((payload) => {
      if (payload !== JOBS / 2) return sleep(50, 200);
      worker.signal('SIGKILL');
      return new Promise(() => {});
    });
    await reprise.queue(queue).addMany(numbers(JOBS));
  },
  recovered: { succeeded: JOBS - 1, pending: 1 },
};

const outage: Drill = {
  queue: 'outage',
  promise: 'An outage of 50 times the retry schedule makes no dead letter, and the jobs go out soon after it',
  options: { retry: { delays: ['20ms', '40ms'] }, breaker: { cooldown: '10ms', maxCooldown: '20ms' } },
  boundMs: SLACK_MS,
  async cause({ run, reprise, queue, answerWith }) {
    answerWith(() => 503);
    await reprise.queue(queue).addMany(numbers(15));
    await pause(run, 3000);
    answerWith(() => 200);
  },
  recovered: { resolved: 15 },
};

const REPLAYED = 50;
const LIVE_MS = 20;
const SLOTS = 5;

const replay: Drill = {
  queue: 'replay',
  promise: `A bulk replay of ${REPLAYED} finishes behind a backlog that outlasts it`,
  options: { concurrency: SLOTS },
  // While live jobs are waiting, a replay gets a tenth of the worker's capacity.
  boundMs: (10 * REPLAYED * LIVE_MS) / SLOTS + SLACK_MS,
  async cause(scene) {
    const { reprise, queue, answerWith } = scene;
    answerWith(() => 410);
    await reprise.queue(queue).addMany(numbers(REPLAYED));
    await awaitCounts(scene, { pending: REPLAYED }, SLACK_MS);
    answerWith(() => sleep(LIVE_MS, 200));
    await reprise.queue(queue).addMany(numbers(10_000), { priority: 'low' });
    await reprise.dlq.replayMatching({ filter: { queue }, confirmCount: REPLAYED });
  },
  recovered: { resolved: REPLAYED },
};

/** The replay drill must be last, because it leaves unfinished jobs in its queue. */
export const DRILLS: readonly Drill[] = [kill, poison, outage, replay];
