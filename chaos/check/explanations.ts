import type { Action, Delivery, Fault } from '../ledgers.ts';
import { LEASE_MS } from '../workload.ts';

/** What an operator's request can name a job by. */
export interface Identity {
  readonly id: number;
  readonly queue: string;
  readonly event: string;
}

interface Period {
  readonly from: number;
  readonly until: number;
}

/** An outcome is on its way for a while before a fault, and a process needs a while to recover after one. */
function near(a: Period, b: Period): boolean {
  return a.from - LEASE_MS <= b.until && b.from <= a.until + LEASE_MS;
}

/** Looks in the run's own logs for what could have caused something. */
export class Explanations {
  readonly #faults: readonly Fault[];
  readonly #actions = new Map<string, Action[]>();

  constructor(faults: readonly Fault[], actions: readonly Action[]) {
    this.#faults = faults;
    for (const action of actions) {
      for (const subject of action.ids ?? [`${action.filter?.queue} ${action.filter?.event}`]) {
        const key = `${action.verb} ${subject}`;
        this.#actions.set(key, [...(this.#actions.get(key) ?? []), action]);
      }
    }
  }

  /** A fault that could have lost the delivery's outcome: at that time, and on that very process or on all. */
  faultBehind(delivery: Delivery): Fault | undefined {
    const candidates = this.#faults.filter((fault) => near(fault, delivery));
    return candidates.find(({ target }) => target === delivery.worker) ?? candidates.find((fault) => fault.stoppedAll);
  }

  /** Whether an operator asked for this on the job, by its id or by a filter that covers it. */
  asked(verb: Action['verb'], { id, queue, event }: Identity, period: Period = { from: 0, until: Infinity }): boolean {
    return [id, `${queue} ${event}`].some((subject) =>
      this.#actions.get(`${verb} ${subject}`)?.some((action) => near(action, period)),
    );
  }

  /** Why the receiver's answer to a delivery is not the job's recorded outcome, if there is a good reason. */
  whyUnrecorded(job: Identity, delivery: Delivery, outcome: string | undefined): string | undefined {
    if (outcome === 'aborted') return this.asked('discard', job, delivery) ? 'discard in flight' : undefined;
    return outcome === 'lease_lost' ? this.faultBehind(delivery)?.kind : undefined;
  }
}
