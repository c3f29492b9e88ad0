import type { Random } from './random.ts';

export const LEASE_MS = 2000;
export const MAX_RETRIES = 3;
export const QUEUES = ['plain', 'guarded'] as const;

/** Payloads are spread over these event names, so that a filter matches only a small share of the entries. */
export const EVENTS: readonly string[] = Array.from({ length: 16 }, (_, index) => `event-${index}`);

/** The receiver's answer to each delivery of a job; the last repeats. A `slow` job is held for longer than a lease. */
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
  /** All that the payload of a scheduled run has. */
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
    // Left alone at the end of the run, jobs that always answer 500 would rightly hold a breaker open.
    if (rest < 0) return fate === 'broken' && queue === 'guarded' ? 'rejected' : fate;
  }
  return 'fine';
}
