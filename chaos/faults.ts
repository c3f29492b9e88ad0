import { Random } from './random.ts';
import { pause, type Run, until } from './run.ts';
import type { ServeProcess } from './serve-process.ts';
import { LEASE_MS } from './workload.ts';

/**
 * A process, a client or the database that a fault can affect. A target has one fault at a time, but different targets
 * can have faults at the same time.
 */
export interface Target {
  readonly name: string;
  readonly ready: boolean;
}

/** The one target of the faults that hit the store as a whole. */
export const DATABASE: Target = { name: 'database', ready: true };

export const KILL_WORKER = 'kill worker';

/** One kind of fault. */
export interface FaultKind {
  readonly name: string;
  /** How often this kind is chosen, relative to the other kinds. */
  readonly weight: number;
  readonly targets: readonly Target[];
  /** Causes the fault, and later ends it. Returns whether the fault kept every process from writing. */
  inflict(target: Target, random: Random): Promise<boolean>;
}

/**
 * The faults that kill or freeze a process. `stopsWrites` watches the store for a time, and says whether no process
 * could write.
 */
export function processFaults(
  run: Run,
  processes: readonly ServeProcess[],
  stopsWrites: (ms: number) => Promise<boolean>,
): FaultKind[] {
  const kill = async (target: ServeProcess): Promise<boolean> => {
    target.signal('SIGKILL');
    return false;
  };
  const freeze = async (target: ServeProcess, random: Random): Promise<boolean> => {
    const ms = random.between(1.25 * LEASE_MS, 2 * LEASE_MS);
    target.signal('SIGSTOP');
    const [stoppedAll] = await Promise.all([stopsWrites(ms), pause(run, ms)]);
    target.signal('SIGCONT');
    return stoppedAll;
  };
  const [workers, servers] = ['worker', 'server'].map((role) => processes.filter((each) => each.role === role));
  return [
    { name: KILL_WORKER, weight: 4, targets: workers ?? [], inflict: kill },
    { name: 'kill server', weight: 2, targets: servers ?? [], inflict: kill },
    { name: 'freeze worker', weight: 2, targets: workers ?? [], inflict: freeze },
    { name: 'freeze server', weight: 1, targets: servers ?? [], inflict: freeze },
  ];
}

/**
 * Starts faults at even intervals of delivered jobs, not of time, so that they hit running work however fast the
 * machine is.
 */
export class FaultSchedule {
  started = 0;
  readonly #run: Run;
  readonly #faults: number;
  readonly #jobs: number;

  constructor(run: Run, faults: number, jobs: number) {
    this.#run = run;
    this.#faults = faults;
    this.#jobs = jobs;
  }

  /** How many jobs the deliveries must have reached before the next fault starts. */
  get nextPlace(): number {
    return this.started < this.#faults ? Math.floor((this.#jobs * (this.started + 1)) / (this.#faults + 2)) : Infinity;
  }

  /**
   * Causes every fault, and resolves when the last one has ended. `reached` returns how many jobs the deliveries have
   * reached.
   */
  async inflictAll(kinds: readonly FaultKind[], reached: () => number): Promise<void> {
    const run = this.#run;
    const busy = new Set<Target>();
    const lifted: Promise<void>[] = [];
    for (const kind of this.#plan(kinds)) {
      const random = new Random(run.seed, `fault ${this.started}`);
      const choices = random.shuffle(kind.targets);
      const free = (): Target | undefined => choices.find((target) => target.ready && !busy.has(target));
      await until(run, () => reached() >= this.nextPlace && free() !== undefined);
      const target = free() as Target;
      const fault = { kind: kind.name, target: target.name, from: Date.now() };
      busy.add(target);
      const lifting = kind.inflict(target, random).then((stoppedAll) => {
        run.ledgers.faults.append({ ...fault, stoppedAll, until: Date.now() });
        busy.delete(target);
      });
      lifted.push(lifting);
      lifting.catch(run.fail);
      this.started++;
    }
    await Promise.all(lifted);
  }

  /** Every kind comes once before any comes again, so that a short run has them all. */
  #plan(kinds: readonly FaultKind[]): FaultKind[] {
    const random = new Random(this.#run.seed, 'faults');
    const round = kinds.flatMap((kind) => Array<FaultKind>(kind.weight).fill(kind));
    const plan = random.shuffle(kinds);
    while (plan.length < this.#faults) plan.push(...random.shuffle(round));
    return plan.slice(0, this.#faults);
  }
}
