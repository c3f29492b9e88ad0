import { KILL_WORKER } from '../faults.ts';
import type { Action, Delivery, Fault, Period } from '../ledgers.ts';
import { LEASE_MS } from '../workload.ts';

/** The fields by which an operator's request can select a job. */
export interface Identity {
  readonly id: number;
  readonly queue: string;
  readonly event: string;
}

function overlap(a: Period, b: Period): boolean {
  return a.from <= b.until && b.from <= a.until;
}

/**
 * Extends a period by the length of one lease at each end. A fault can lose an outcome that was produced shortly before
 * it, and a process needs time to recover after it. The period is extended further by any time in which the test
 * process itself was stalled.
 */
function widen<Event extends Period>(event: Event, lags: readonly Period[]): Event {
  let [from, until] = [event.from - LEASE_MS, event.until + LEASE_MS];
  for (const lag of lags) if (lag.until > event.until && lag.from < until) until += lag.until - lag.from;
  for (const lag of lags.toReversed()) if (lag.from < event.from && lag.until > from) from -= lag.until - lag.from;
  return { ...event, from, until };
}

/** Searches the run's ledgers for a fault or an operator's action that explains what happened to a job. */
export class Explanations {
  readonly #faults: readonly Fault[];
  readonly #actions = new Map<string, Action[]>();

  constructor(faults: readonly Fault[], actions: readonly Action[], lags: readonly Period[]) {
    // A kill has no end time. A request from the killed process was sent before the kill, however late the receiver
    // reads it.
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

  /**
   * Finds a fault that could have lost the delivery's outcome. It must overlap the delivery in time, and affect either
   * the process that sent it or all processes.
   */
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
