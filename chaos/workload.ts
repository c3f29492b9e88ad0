import type { Random } from './random.ts';

export const LEASE_MS = 2000;
export const MAX_RETRIES = 3;
export const QUEUES = ['plain', 'guarded'] as const;

/** Payloads are spread over these event names, so that a filter matches only a small share of the entries. */
export const EVENTS: readonly string[] = Array.from({ length: 16 }, (_, index) => `event-${index}`);

/**
 * The ways in which the receiver can treat a job. `share` is the fraction of jobs, and `fine` gets all the rest.
 * `answers` has the HTTP status for each delivery, and the last one repeats. The answer to a `slow` job takes longer
 * than a lease.
 */
export const FATES = {
  fine: { share: 0, answers: [200] },
  flaky: { share: 0.02, answers: [503, 200] },
  flakier: { share: 0.01, answers: [503, 503, 200] },
  mended: { share: 0.004, answers: [410, 200] },
  rejected: { share: 0.002, answers: [410] },
  broken: { share: 0.004, answers: [500] },
  slow: { share: 0.0002, answers: [200] },
} as const;

export type Fate = keyof typeof FATES;

/** The fields of a payload that the run reads. */
export interface Payload {
  readonly add: number;
  readonly item: number;
  /** How many jobs come before it in the run. */
  readonly place: number;
  readonly event: string;
  readonly fate: Fate;
  /** The schedule's name. It is the only field in the payload of a scheduled run. */
  readonly schedule?: string;
}

/** Members of a JSON object that would not survive being parsed and written again. */
export const FRAGILE = ' "big":9007199254740993,"price":1.10,"note":"é\\u0000😀"';

export function writePayload(random: Random, queue: string, add: number, item: number, place: number): string {
  const fate = chooseFate(random, queue);
  const event = random.pick(EVENTS);
  return `{"add":${add},"item":${item},"place":${place},"event":"${event}","fate":"${fate}","message_id":"m-${add}-${item}",${FRAGILE}}`;
}

const SHARES = Object.entries(FATES).map(([fate, { share }]) => [fate as Fate, share] as const);

export function chooseFate(random: Random, queue: string): Fate {
  let rest = random.fraction();
  for (const [fate, share] of SHARES) {
    rest -= share;
    // The `guarded` queue gets no jobs that always answer 500. When only those were left, they would keep its breaker
    // open and the run could not end.
    if (rest < 0) return fate === 'broken' && queue === 'guarded' ? 'rejected' : fate;
  }
  return 'fine';
}
