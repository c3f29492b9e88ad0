import type { Redactor } from '../core/access/redactor.ts';
import { formatId } from '../core/id.ts';
import type { JobState, Move } from '../core/jobs/job-state.ts';
import { readThrown } from '../core/jobs/read-thrown.ts';
import type { ErrorCode, Reason } from '../core/jobs/status.ts';

/** What has just been committed about a job. */
export interface JobEvent {
  readonly id: string;
  readonly queue: string;
  readonly group: string | null;
  readonly orderKey: string | null;
  /** Runs so far. */
  readonly attempts: number;
  readonly error: string | null;
  readonly errorCode: ErrorCode | null;
  readonly reason: Reason | null;
  readonly nextRetryAt: Date | null;
}

/** The events of one instance. They describe only its own work, not the work of other processes. */
export interface RepriseEvents {
  /** A job succeeded without ever failing. */
  succeeded: JobEvent;
  /** An attempt failed, and a retry is scheduled. */
  retrying: JobEvent;
  /** A job became a dead letter. */
  pending: JobEvent;
  /** An entry succeeded on a retry or a replay. */
  resolved: JobEvent;
  /** A worker died or froze while it held a job. */
  leaseLost: JobEvent;
  /** This process opened or closed a queue's breaker, or that of its `group`. */
  breaker: { readonly queue: string; readonly group?: string; readonly state: 'open' | 'closed' };
  /** A bulk replay has stopped sending one of its causes. */
  replayHalted: {
    readonly replayId: string;
    readonly queue: string;
    readonly causeId: string | null;
    readonly reason: string;
  };
  /** A bulk replay has nothing left to send or to wait for. */
  replayEnded: { readonly replayId: string };
  /** Something went wrong in the background, or in a listener. Without a listener it is printed. */
  error: unknown;
}

export const EVENT_NAMES: readonly (keyof RepriseEvents)[] = [
  'succeeded',
  'retrying',
  'pending',
  'resolved',
  'leaseLost',
  'breaker',
  'replayHalted',
  'replayEnded',
  'error',
];

type Listener = (event: never) => unknown;

/** Calls event listeners. An error in a listener is reported, and never affects a job. */
export class Events {
  readonly #listeners = new Map<keyof RepriseEvents, readonly Listener[]>();
  readonly #redactor: Redactor;

  constructor(redactor: Redactor) {
    this.#redactor = redactor;
  }

  on(name: keyof RepriseEvents, given: Listener): () => void {
    // The listener is wrapped so that, if the same function is subscribed twice, unsubscribing removes only one of the
    // two.
    const listener: Listener = (event) => given(event);
    this.#listeners.set(name, [...(this.#listeners.get(name) ?? []), listener]);
    return () => {
      this.#listeners.set(name, this.#listeners.get(name)?.filter((other) => other !== listener) ?? []);
    };
  }

  readonly report = (error: unknown): void => {
    const listeners = this.#listeners.get('error');
    if (listeners?.length) call(listeners, error, this.#print);
    else this.#print(error);
  };

  readonly #print = (error: unknown): void => {
    const { message, stack } = readThrown(error);
    const text = stack?.includes(message) ? stack : `${message}\n${stack ?? ''}`.trimEnd();
    console.error('Reprise:', this.#redactor.redact(text));
  };

  emit<Name extends keyof RepriseEvents>(name: Name, event: RepriseEvents[Name]): void {
    call(this.#listeners.get(name) ?? [], event, this.report);
  }

  /** Emits the events for a job change that has been committed. */
  announce(move: Move): void {
    const { to, attempt, lastFailure } = move;
    if (!to) return;
    if (attempt?.outcome === 'lease_lost') this.#tell('leaseLost', move, to);
    if (to.status === 'succeeded' || to.status === 'resolved') this.#tell(to.status, move, to);
    if (lastFailure && (to.status === 'retrying' || to.status === 'pending')) this.#tell(to.status, move, to);
  }

  #tell(name: keyof RepriseEvents, { lastFailure }: Move, job: JobState): void {
    const listeners = this.#listeners.get(name);
    if (!listeners?.length) return;
    const event: JobEvent = {
      id: formatId('job', job.id),
      queue: job.queue,
      group: job.group,
      orderKey: job.orderKey,
      attempts: job.attempts,
      error: lastFailure?.failure?.message ?? null,
      errorCode: lastFailure?.code ?? null,
      reason: job.status === 'pending' ? job.reason : null,
      nextRetryAt: job.dueAt === null ? null : new Date(job.dueAt),
    };
    call(listeners, event, this.report);
  }
}

function call(listeners: readonly Listener[], event: unknown, onFault: (error: unknown) => void): void {
  for (const listener of listeners) {
    try {
      const returned = listener(event as never);
      // `instanceof Promise` would miss a promise from a library or from another JavaScript realm.
      if (typeof returned === 'object' && returned !== null && 'then' in returned)
        Promise.resolve(returned).catch(onFault);
    } catch (error) {
      onFault(error);
    }
  }
}
