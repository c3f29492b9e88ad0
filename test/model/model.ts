// Reprise's rules for one queue, written from their description and sharing no code with the engine.

export const WAITS = [60_000, 300_000];
export const TTL_MS = 600_000;

export type Verb = 'replay' | 'discard' | 'restore' | 'undo' | 'remove';
export type Ending = 'succeed' | 'fail' | 'failForGood' | 'snooze' | 'release' | 'expire' | 'lose';
type Status = 'queued' | 'succeeded' | 'retrying' | 'pending' | 'replaying' | 'resolved' | 'discarded';

export interface ModelJob {
  readonly id: string;
  status: Status;
  dueAt: number | null;
  /** The attempt in flight. */
  lease: { until: number; kind: 'first' | 'retry' | 'replay' } | null;
  inBulkReplay: boolean;
  outcomes: string[];
  retriesUsed: number;
  lossesInARow: number;
  reason: string | null;
  firstFailedAt: number | null;
  /** For a discarded job that had attempts to come: what an undo gives back. */
  undo?: Pick<ModelJob, 'status' | 'dueAt' | 'retriesUsed' | 'lossesInARow'>;
}

export class Model {
  readonly jobs = new Map<string, ModelJob>();
  /** Each change so far, as "event: from -> to". */
  readonly transitions: Set<string>;
  /** The job that last took each key. */
  readonly #takers = new Map<string | undefined, string>();
  now: number;
  paused = false;

  constructor(now: number, transitions: Set<string>) {
    this.now = now;
    this.transitions = transitions;
  }

  where(test: (job: ModelJob) => unknown) {
    return [...this.jobs.values()].filter(test);
  }

  holderOf(key: string | undefined) {
    const taker = key && this.#takers.get(key);
    return this.where((job) => job.id === taker && (job.status === 'queued' || isOnSchedule(job)))[0];
  }

  add(id: string, key: string | undefined, delayMs: number) {
    const untried = { lease: null, inBulkReplay: false, retriesUsed: 0, lossesInARow: 0, reason: null };
    const dueAt = this.now + delayMs;
    this.#takers.set(key, id);
    this.jobs.set(id, { id, status: 'queued', dueAt, outcomes: [], firstFailedAt: null, ...untried });
  }

  /** The jobs that a worker may take now. */
  due() {
    return this.paused ? [] : this.where(({ lease, dueAt }) => !lease && dueAt !== null && dueAt <= this.now);
  }

  claim(job: ModelJob, leaseMs: number) {
    const again = isOnSchedule(job) ? 'retry' : 'replay';
    job.lease = { until: this.now + leaseMs, kind: job.status === 'queued' ? 'first' : again };
  }

  isTooLate(job: ModelJob) {
    return isOnSchedule(job) && this.now - (job.firstFailedAt ?? this.now) > TTL_MS;
  }

  end(job: ModelJob, ending: Ending) {
    const kind = job.lease?.kind;
    if (kind === 'retry' && ['succeed', 'fail', 'failForGood'].includes(ending)) job.retriesUsed++;
    job.lease = null;
    switch (ending) {
      case 'succeed':
        job.outcomes.push('succeeded');
        return this.#move(job, 'succeed', job.status === 'queued' ? 'succeeded' : 'resolved', null);
      case 'fail':
      case 'failForGood':
        return this.#fail(job, ending === 'failForGood', kind === 'replay');
      case 'snooze':
        job.lossesInARow = 0;
        return this.#putBack(job, this.now + 90_000);
      case 'release':
        return this.#putBack(job, job.dueAt);
      case 'expire':
        return this.#giveUp(job, 'expired');
      case 'lose':
        job.outcomes.push('lease_lost');
        // The model's worker runs each suspect alone, so its fourth loss is the last.
        return ++job.lossesInARow > 3 ? this.#giveUp(job, 'crash_loop') : this.#putBack(job, job.dueAt);
    }
  }

  /** Takes an operator's action, and gives whether it was allowed. */
  act(job: ModelJob, verb: Verb) {
    if (!this.#allows(job, verb)) return false;
    if (verb === 'remove') this.jobs.delete(job.id);
    else if (verb === 'restore') this.#move(job, 'restore', 'pending', null);
    else if (verb === 'undo') {
      const { status, dueAt, ...counts } = job.undo ?? { status: 'pending', dueAt: null };
      Object.assign(job, counts, status === 'queued' && { firstFailedAt: null });
      this.#move(job, 'undo', status, dueAt);
    } else if (verb === 'discard') {
      const { status, retriesUsed, lossesInARow } = job;
      const dueAt = status === 'retrying' && job.inBulkReplay ? null : job.dueAt;
      if (!isAtRest(job)) job.undo = { status, dueAt, retriesUsed, lossesInARow };
      job.firstFailedAt ??= this.now;
      this.#move(job, 'discard', 'discarded', null);
    } else if (job.status === 'retrying') {
      this.#move(job, 'retryNow', 'retrying', Math.min(job.dueAt ?? this.now, this.now));
    } else {
      job.inBulkReplay = false;
      this.#startReplay(job, 'replay', 'replaying', this.now);
    }
    return true;
  }

  /** Hands a dead letter to a bulk replay, and gives whether that was allowed. */
  replayInBulk(job: ModelJob) {
    if (job.lease) return false;
    job.inBulkReplay = true;
    this.#startReplay(job, 'replayInBulk', 'retrying', null);
    return true;
  }

  #allows(job: ModelJob, verb: Verb) {
    switch (verb) {
      case 'replay':
        return !job.lease && (isOnSchedule(job) || (isAtRest(job) && !this.paused));
      case 'discard':
        return job.status !== 'succeeded' && job.status !== 'resolved';
      case 'restore':
        return job.status === 'discarded';
      case 'undo':
        return job.status === 'discarded' && !job.lease;
      case 'remove':
        return !job.lease;
    }
  }

  #startReplay(job: ModelJob, event: string, status: Status, dueAt: number | null) {
    job.lossesInARow = job.reason === 'crash_loop' ? 3 : 0;
    this.#move(job, event, status, dueAt);
  }

  #fail(job: ModelJob, permanent: boolean, wasReplay: boolean) {
    job.outcomes.push('failed');
    job.lossesInARow = 0;
    job.firstFailedAt ??= this.now;
    const wait = WAITS[job.retriesUsed];
    if (permanent) this.#giveUp(job, 'permanent');
    else if (wait === undefined || wasReplay) this.#giveUp(job, 'exhausted');
    else if (isAtRest(job)) {
      job.undo &&= { status: 'retrying', dueAt: this.now + wait, retriesUsed: job.retriesUsed, lossesInARow: 0 };
      this.#move(job, 'retry', job.status, null);
    } else this.#move(job, 'retry', 'retrying', this.now + wait);
  }

  #giveUp(job: ModelJob, reason: string) {
    job.reason = reason;
    job.undo = undefined;
    job.firstFailedAt ??= this.now;
    this.#move(job, 'giveUp', job.status === 'discarded' ? 'discarded' : 'pending', null);
  }

  #putBack(job: ModelJob, dueAt: number | null) {
    this.#move(job, 'putBack', job.status, isAtRest(job) ? null : dueAt);
  }

  #move(job: ModelJob, event: string, status: Status, dueAt: number | null) {
    this.transitions.add(`${event}: ${job.status} -> ${status}`);
    job.status = status;
    job.dueAt = dueAt;
    if (status !== 'discarded') job.undo = undefined;
  }
}

export function isOnSchedule(job: ModelJob) {
  return job.status === 'retrying' && !job.inBulkReplay;
}

function isAtRest(job: ModelJob) {
  return job.status === 'pending' || job.status === 'discarded';
}
