import type { Payload } from './workload.ts';

/** The options of a queue that has groups or order keys, as reprise.yaml has them, with durations in milliseconds. */
export interface KeyedOptions {
  readonly groups?: {
    readonly by: 'tenant';
    readonly concurrency?: number;
    readonly rateLimit?: { readonly max: number; readonly per: number };
  };
  readonly order?: { readonly by: 'key'; readonly onDeadLetter: 'block' | 'skip' };
  readonly globalConcurrency?: number;
}

export interface KeyedPayload extends Omit<Payload, 'place'> {
  readonly tenant: string;
  readonly key: string;
  /** How long the receiver waits before it answers, so that requests which should not overlap would do so. */
  readonly holdMs: number;
}

/** Its rate limit is slow, and it has more groups than one claim reads, so that their jobs are parked. */
export const PARKING_QUEUE = 'grouped-slow';

export const KEYED_QUEUES: Readonly<Record<string, KeyedOptions>> = {
  ordered: { order: { by: 'key', onDeadLetter: 'block' } },
  'ordered-skipping': { order: { by: 'key', onDeadLetter: 'skip' }, globalConcurrency: 3 },
  grouped: { groups: { by: 'tenant', concurrency: 2 } },
  [PARKING_QUEUE]: { groups: { by: 'tenant', rateLimit: { max: 1, per: 1500 } } },
  'grouped-ordered': {
    groups: { by: 'tenant', concurrency: 2, rateLimit: { max: 40, per: 1000 } },
    order: { by: 'key', onDeadLetter: 'block' },
    globalConcurrency: 4,
  },
};

export const KEYED_QUEUE_NAMES: readonly string[] = Object.keys(KEYED_QUEUES);

/** The queues of reprise.yaml. `plain` has the options that they share with the other queues. */
export function configureKeyedQueues(plain: object, queues: typeof KEYED_QUEUES): object {
  const configure = ({ groups, ...others }: KeyedOptions): object => {
    if (!groups) return { ...plain, ...others };
    const rateLimit = groups.rateLimit && { ...groups.rateLimit, per: `${groups.rateLimit.per}ms` };
    const breaker = { failures: 10, cooldown: '20ms', maxCooldown: '50ms' };
    return { ...plain, ...others, groups: { ...groups, rateLimit }, breaker };
  };
  return Object.fromEntries(Object.entries(queues).map(([name, options]) => [name, configure(options)]));
}
