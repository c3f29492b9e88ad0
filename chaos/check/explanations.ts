import { KILL_WORKER } from '../faults.ts';
import type { Action, Delivery, Fault, Period } from '../ledgers.ts';
import { LEASE_MS } from '../workload.ts';

/** What an operator's request can name a job by. */
export interface Identity {
  readonly id: number;
  readonly queue: string;
  readonly event: string;
}

function overlap(a: Period, b: Period): boolean {
  return a.from <= b.until && b.from <= a.until;
}

/**
 * Adds a lease at each end: an outcome is on its way for a while before a fault, and a process needs a while to
 * recover after one. Time in which the run itself lagged does not count towards that.
 */
function widen<Event extends Period>(event: Event, lags: readonly Period[]): Event {
  let [from, until] = [event.from - LEASE_MS, event.until + LEASE_MS];
  for (const lag of lags) if (lag.until > event.until && lag.from < until) until += lag.until - lag.from;
  for (const lag of lags.toReversed()) if (lag.from < event.from && lag.until > from) from -= lag.until - lag.from;
  return { ...event, from, until };
}

/** Looks in the run's own logs for what could have caused something. */
export class Explanations {
  readonly #faults: readonly Fault[];
  readonly #actions = new Map<string, Action[]>();

  constructor(faults: readonly Fault[], actions: readonly Action[], lags: readonly Period[]) {
    // Whatever a killed process sent, it sent before its death, however late the receiver reads it.
    this.#faults = faults.map((fault) =>
      widen(fault.kind === KILL_WORKER ? { ...fault, until: Infinity } : fault, lags),
    );
    for (const action of actions.map((each) => widen(each, lags))) {
      for (const subject of action.ids ?? [`${action.filter?.queue} ${action.filter?.event}`]) {
        const key = `${action.verb} ${subject}`;
        this.#actions.set(key, [...(this.#actions.get(key) ?? []), action]);
      }
    }
  }

  /** A fault that could have lost the delivery's outcome: at that time, and on that very process or on all. */
  faultBehind(delivery: Delivery): Fault | undefined {
    const candidates = this.#faults.filter((fault) => overlap(fault, delivery));
    return candidates.find(({ target }) => target === delivery.worker) ?? candidates.find((fault) => fault.stoppedAll);
  }

  /** Whether an operator asked for this on the job, by its id or by a filter that covers it. */
  asked(verb: Action['verb'], { id, queue, event }: Identity, period: Period = { from: 0, until: Infinity }): boolean {
    return [id, `${queue} ${event}`].some((subject) =>
      this.#actions.get(`${verb} ${subject}`)?.some((action) => overlap(action, period)),
    );
  }

  /** Why the receiver's answer to a delivery is not the job's recorded outcome, if there is a good reason. */
  whyUnrecorded(job: Identity, delivery: Delivery, outcome: string | undefined): string | undefined {
    if (outcome === 'aborted') return this.asked('discard', job, delivery) ? 'discard in flight' : undefined;
    return outcome === 'lease_lost' ? this.faultBehind(delivery)?.kind : undefined;
  }
}
