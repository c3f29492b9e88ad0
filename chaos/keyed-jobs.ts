import { crc32 } from 'node:zlib';
import { KEYED_QUEUE_NAMES, KEYED_QUEUES, type KeyedPayload, PARKING_QUEUE } from './keyed-queues.ts';
import { jobNumber } from './ledgers.ts';
import { actOn, operate, search } from './operators.ts';
import { AFTER_ERROR_MS, httpRoute } from './producers.ts';
import { Random } from './random.ts';
import { pause, type Run } from './run.ts';
import type { ServeProcess } from './serve-process.ts';
import type { Query } from './stores/store-under-test.ts';
import { EVENTS, type Fate } from './workload.ts';

/** These adds share the ledgers of the producers, whose numbers are all lower. */
const FIRST_ADD = 1_000_000_000;

const JOBS_PER_ADD = 48;
const TENANTS = ['large', 'large', 'medium', 'small', 'tiny'];
const PARKING_TENANTS = 24;
const KEYS_AT_ONCE = 8;
const FIRST_REJECTED = 3;
const TROUBLES: readonly Fate[] = ['flaky', 'flaky', 'flakier', 'mended', 'rejected'];

/** With no fault and no dead letter in their way, jobs that do not move for this long are stuck. */
const STUCK_MS = 10_000;

/** The condition that a row belongs to one of the queues with groups or order keys. */
export const IS_KEYED = `queue in (${KEYED_QUEUE_NAMES.map((name) => `'${name}'`).join(', ')})`;

/** Adds jobs to the queues with groups or order keys, and acts as their operators. */
export class KeyedJobs {
  /** The ids of the latest add, for operators to act on. */
  latest: readonly string[] = [];
  readonly #run: Run;
  readonly #servers: readonly ServeProcess[];
  readonly #random: Random;
  readonly #blockingQueues: readonly string[];
  /** A discard excuses passing a job, so jobs are not discarded at random where a test has broken the queues. */
  readonly #actsAtRandom: boolean;
  #adds = FIRST_ADD;

  constructor(run: Run, servers: readonly ServeProcess[], queues: typeof KEYED_QUEUES = KEYED_QUEUES) {
    this.#blockingQueues = KEYED_QUEUE_NAMES.filter((name) => queues[name]?.order?.onDeadLetter === 'block');
    this.#actsAtRandom = queues === KEYED_QUEUES;
    this.#run = run;
    this.#servers = servers;
    this.#random = new Random(run.seed, 'unblocking');
  }

  async work(goOn: () => boolean): Promise<void> {
    const unblock = async (): Promise<void> => {
      while (goOn()) await this.#unblock();
    };
    await Promise.all([
      ...KEYED_QUEUE_NAMES.map((queue) => this.#produce(queue, goOn)),
      this.#actsAtRandom &&
        operate(this.#run, 'keyed operator', this.#servers, { queues: KEYED_QUEUE_NAMES, producer: this }, goOn),
      unblock(),
    ]);
  }

  /** Clears dead letters out of the way until no job is left, or the rest are stuck. The checker reports those. */
  async finish(query: Query, onProgress: (left: number) => void): Promise<void> {
    let least = { left: Infinity, at: Date.now() };
    while (least.left > 0 && Date.now() - least.at < STUCK_MS) {
      await this.#unblock();
      const [row] = await query<{ count: number }>(`
        select (select count(*) from reprise_live where ${IS_KEYED})
          + (select count(*) from reprise_entries where held = 1 and ${IS_KEYED}) as count`);
      if (row && row.count < least.left) least = { left: row.count, at: Date.now() };
      onProgress(least.left);
    }
  }

  /** Each add is acknowledged before the next begins, so the numbers of the add and the item give a key's order. */
  async #produce(queue: string, goOn: () => boolean): Promise<void> {
    const run = this.#run;
    const random = new Random(run.seed, queue);
    const route = httpRoute(run, this.#servers, 0);
    for (let round = 0; round === 0 || goOn(); round++) {
      const add = this.#adds++;
      const payloads = Array.from({ length: JOBS_PER_ADD }, (_, item) =>
        JSON.stringify({ add, item, ...choosePayload(random, queue, round, item) } satisfies KeyedPayload),
      );
      run.ledgers.sent.append({ add, queue, digests: payloads.map((payload) => crc32(payload)) });
      for (let tries = 1; ; tries++) {
        const ids = await route(queue, payloads, `add-${add}`);
        if (ids) {
          run.ledgers.acknowledged.append({ add, ids: ids.map(jobNumber), tries });
          this.latest = ids;
          break;
        }
        await pause(run, AFTER_ERROR_MS);
      }
      const nextAt = Date.now() + (queue === PARKING_QUEUE ? 5000 : random.between(500, 2500));
      while (goOn() && Date.now() < nextAt) await pause(run, 50);
    }
  }

  async #unblock(): Promise<void> {
    for (const queue of this.#blockingQueues) {
      const server = this.#random.pick(this.#servers);
      await actOn(
        this.#run,
        server,
        this.#random.pick(['replay', 'discard']),
        await search(server, queue, 'pending', 50),
      );
    }
    await pause(this.#run, 200);
  }
}

function choosePayload(random: Random, queue: string, round: number, item: number): Omit<KeyedPayload, 'add' | 'item'> {
  const common = { event: random.pick(EVENTS), holdMs: random.between(5, 30) };
  if (queue === PARKING_QUEUE) {
    return {
      ...common,
      tenant: `tenant-${item % PARKING_TENANTS}`,
      key: '',
      fate: random.chance(0.02) ? 'flaky' : 'fine',
    };
  }
  // A job that always answers 500 would keep its group's breaker open.
  const troubles: readonly Fate[] = KEYED_QUEUES[queue]?.groups ? TROUBLES : [...TROUBLES, 'broken'];
  const tenant = random.pick(TENANTS);
  // Many failures in a row open that breaker for a short time.
  const isDown = queue === 'grouped' && tenant === 'large' && round % 3 === 1;
  const fate = isDown ? 'flaky' : random.chance(0.15) ? random.pick(troubles) : 'fine';
  return {
    ...common,
    tenant,
    // Each key is used for a few adds, so keys keep starting and ending.
    key: `key-${round + random.between(1, KEYS_AT_ONCE)}`,
    // Even the shortest run has dead letters with jobs behind them.
    fate: round === 0 && item < FIRST_REJECTED ? 'rejected' : fate,
  };
}
