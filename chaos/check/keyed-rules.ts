import { KEYED_QUEUES, type KeyedPayload } from '../keyed-queues.ts';
import type { Delivery, Period } from '../ledgers.ts';
import { MAX_RETRIES } from '../workload.ts';
import { type JobCase, mayBeCrashLoop } from './job-rules.ts';

/** A request may reach the receiver this long after its job was claimed, and so come close to the next one. */
const LATE_MS = 750;

interface KeyedCase extends JobCase {
  readonly payload: KeyedPayload;
}

/** Checks order and limits against the times at which the receiver got each request and answered it. */
export class KeyedRules {
  readonly figures = { jobs: 0, 'requests checked': 0, 'requests excused': 0, 'jobs that followed a dead letter': 0 };
  readonly #lags: readonly Period[];
  readonly #cases: KeyedCase[] = [];

  constructor(lags: readonly Period[]) {
    this.#lags = lags;
  }

  add(jobCase: JobCase, payload: KeyedPayload): void {
    this.#cases.push({ ...jobCase, payload });
    const checked = deliveriesUnderLease(jobCase).length;
    this.figures.jobs++;
    this.figures['requests checked'] += checked;
    this.figures['requests excused'] += jobCase.deliveries.length - checked;
  }

  *judgeOrder(): Generator<string> {
    for (const [queue, { groups, order }] of Object.entries(KEYED_QUEUES)) {
      if (!order) continue;
      for (const [name, cases] of this.#divide(queue, ({ tenant, key }) => (groups ? `${key} of ${tenant}` : key))) {
        yield* findCrowding(`${queue}: ${name}`, cases, 1);
        cases.sort((a, b) => a.payload.add - b.payload.add || a.payload.item - b.payload.item);
        for (const [index, { job, deliveries }] of cases.entries()) {
          const startedAt = Math.min(...deliveries.map(({ from }) => from));
          if (startedAt === Infinity) continue;
          const earlier = cases.slice(0, index);
          if (earlier.some((each) => diedBy(each, startedAt))) this.figures['jobs that followed a dead letter']++;
          const passed = earlier.find((each) => !hasLetGo(each, startedAt, order.onDeadLetter));
          if (!passed) continue;
          const what = diedBy(passed, startedAt) ? 'dead letter' : 'unfinished job';
          yield `${queue}: Job ${job.id} passed the ${what} ${passed.job.id} at ${startedAt}: ${JSON.stringify(passed.deliveries)}`;
        }
      }
    }
  }

  *judgeLimits(): Generator<string> {
    for (const [queue, { groups, globalConcurrency }] of Object.entries(KEYED_QUEUES)) {
      for (const [name, cases] of this.#divide(queue, () => 'the queue'))
        yield* findCrowding(`${queue}: ${name}`, cases, globalConcurrency ?? Infinity);
      for (const [name, cases] of this.#divide(queue, ({ tenant }) => `the group ${tenant}`)) {
        yield* findCrowding(`${queue}: ${name}`, cases, groups?.concurrency ?? Infinity);
        if (!groups?.rateLimit) continue;
        yield* this.#findEarly(`${queue}: ${name}`, cases, groups.rateLimit.per / groups.rateLimit.max);
      }
    }
  }

  /** A rate limit spaces requests evenly. One near a fault may have been sent long after its claim, and is left out. */
  *#findEarly(subject: string, cases: readonly JobCase[], intervalMs: number): Generator<string> {
    const timely = cases.flatMap(({ deliveries, explanations }) =>
      deliveries.filter((delivery) => !explanations.faultBehind(delivery)),
    );
    let allowedAt = 0;
    for (const { id, from } of timely.sort(byStart)) {
      const earlyMs = allowedAt - from;
      // A lag can have delayed the request before this one, but by no more than its own length.
      const lags = this.#lags.filter((lag) => lag.from < from && lag.until > from - intervalMs - LATE_MS);
      const laggedMs = lags.reduce((sum, lag) => sum + lag.until - lag.from, 0);
      if (earlyMs > LATE_MS + laggedMs) yield `${subject} got job ${id} ${earlyMs} ms before its rate limit allowed`;
      allowedAt = (earlyMs > LATE_MS ? from : Math.max(allowedAt, from)) + intervalMs;
    }
  }

  #divide(queue: string, nameOf: (payload: KeyedPayload) => string): Map<string, KeyedCase[]> {
    const parts = new Map<string, KeyedCase[]>();
    for (const each of this.#cases) {
      if (each.job.queue !== queue) continue;
      const name = nameOf(each.payload);
      if (!parts.get(name)?.push(each)) parts.set(name, [each]);
    }
    return parts;
  }
}

function byStart(a: Delivery, b: Delivery): number {
  return a.from - b.from || a.until - b.until;
}

/** Leaves out each request whose lease a fault took, or which a discard aborted. The receiver may hold it for longer. */
function deliveriesUnderLease({ job, identity, deliveries, explanations }: JobCase): Delivery[] {
  return deliveries.filter((each) => !explanations.whyUnrecorded(identity, each, job.outcomes[each.attempt - 1]));
}

function* findCrowding(subject: string, cases: readonly JobCase[], most: number): Generator<string> {
  let open: Delivery[] = [];
  for (const delivery of cases.flatMap(deliveriesUnderLease).sort(byStart)) {
    open = [...open.filter(({ until }) => until > delivery.from), delivery];
    if (open.length > most) yield `${subject} had more than ${most} at once: ${JSON.stringify(open)}`;
  }
}

/** Whether the receiver's answers until this time make the job a dead letter. */
function diedBy({ deliveries }: JobCase, time: number): boolean {
  const failures = deliveries.filter(({ status, until }) => status !== 200 && until <= time);
  return failures.length > MAX_RETRIES || failures.some(({ status }) => status === 410);
}

/** Whether the later jobs of this job's key were free to start at this time. */
function hasLetGo(jobCase: JobCase, time: number, onDeadLetter: 'block' | 'skip'): boolean {
  const { job, identity, deliveries, explanations } = jobCase;
  const succeeded = deliveries.some(({ attempt, until }) => job.outcomes[attempt - 1] === 'succeeded' && until <= time);
  if (succeeded || explanations.asked('discard', identity, { from: job.createdAt, until: time })) return true;
  return onDeadLetter === 'skip' && (diedBy(jobCase, time) || mayBeCrashLoop(job));
}
