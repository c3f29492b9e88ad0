import { type BreakerPolicy, DEFAULT_HOLD_MS } from '../flow/breaker-policy.ts';
import { type RateLimit, resolveRateLimit } from '../flow/rate-limit.ts';
import { type GroupPolicy, resolveGroups } from '../groups/group-options.ts';
import { DEFAULT_SEARCH_KEYS } from '../jobs/payload-facts.ts';
import type { PlacementPaths } from '../jobs/placement.ts';
import { type RetryPolicy, resolveRetryPolicy } from '../jobs/retry-policy.ts';
import { LIMITS } from '../limits.ts';
import { type OrderPolicy, resolveOrder } from '../order/order-options.ts';
import { type AutoReplayPolicy, resolveAutoReplay } from '../replays/auto-replay.ts';
import type { QueueSettings } from './queue-options.ts';

/** A queue's options with every default filled in and no secrets. Workers publish it to the database. */
export interface QueueDefinition {
  /** The kind of destination, `pull` or `function`. */
  readonly kind: string;
  readonly vendor: string | null;
  readonly retry: RetryPolicy;
  readonly rateLimit: RateLimit | null;
  readonly breaker: BreakerPolicy | null;
  readonly groups: GroupPolicy | null;
  readonly order: OrderPolicy | null;
  readonly globalConcurrency: number | null;
  /** Present if steps that are done are stored and skipped. */
  readonly resume?: true;
  /** Present if workers claim its jobs over HTTP. */
  readonly pull?: true;
  /** Present if a job's body may be any bytes. */
  readonly body?: 'any';
  /** Present if the queue has a bridge: where it reads dead letters from. */
  readonly source?: string;
  readonly autoReplay: AutoReplayPolicy | null;
  readonly concurrency: number;
  readonly timeoutMs: number | null;
  readonly leaseMs: number;
  readonly retentionMs: number;
  readonly resolvedRetentionMs: number | null;
  /** Null keeps discarded entries for ever. */
  readonly discardedRetentionMs: number | null;
  readonly maxPayloadBytes: number;
  readonly searchKeys: readonly string[];
  /** How long a due job may wait before a notification is sent. With 0, none is sent. */
  readonly overdueAfterMs: number;
}

/** The kind of a queue that runs steps. Its steps call different things, so it has the defaults of a function. */
export const WORKFLOW = 'workflow';

export const DESTINATION_TIMEOUT_MS = 30_000;
export const DEFAULT_OVERDUE_MS = 900_000;

/** Fills in a queue's defaults. `settings` must have been through `withDestination`, which creates its destination. */
export function defineQueue(settings: QueueSettings, defaultMaxRetries: number): QueueDefinition {
  const kind = (settings.bridge ?? settings.destination)?.kind;
  const destination = kind === undefined || kind === WORKFLOW ? null : kind;
  return {
    kind: kind ?? (settings.pull ? 'pull' : 'function'),
    vendor: settings.vendor ?? destination,
    retry: resolveRetryPolicy(settings.retry ?? {}, defaultMaxRetries),
    rateLimit: resolveRateLimit(settings.rateLimit),
    breaker: resolveBreaker(settings.breaker ?? destination !== null),
    groups: resolveGroups(settings.groups ?? false),
    order: resolveOrder(settings.order ?? false),
    globalConcurrency: settings.globalConcurrency ?? null,
    ...(settings.pull && { pull: true }),
    ...(settings.resume && { resume: true }),
    ...((settings.body === 'any' || settings.inbound) && { body: 'any' }),
    ...(settings.bridge && { source: settings.bridge.source }),
    autoReplay: resolveAutoReplay(settings.autoReplay),
    concurrency: settings.concurrency ?? 20,
    timeoutMs: settings.timeout ?? (destination ? DESTINATION_TIMEOUT_MS : null),
    leaseMs: settings.lease ?? 30_000,
    retentionMs: settings.retention ?? 7 * 86_400_000,
    resolvedRetentionMs: settings.resolvedRetention ?? null,
    discardedRetentionMs: settings.discardedRetention ?? null,
    maxPayloadBytes: settings.maxPayloadBytes ?? defaultPayloadBytes(settings),
    searchKeys: settings.searchKeys ?? DEFAULT_SEARCH_KEYS,
    overdueAfterMs: settings.overdueAfter ?? DEFAULT_OVERDUE_MS,
  };
}

/**
 * Where a new job's group and order key are read from, or null if nowhere. The options of the adding process come
 * first, because the `stored` definition may be from a worker that has not been given them yet.
 */
export function placementPathsOf(stored: QueueDefinition, own: QueueDefinition = stored): PlacementPaths | null {
  const group = own.groups?.by ?? stored.groups?.by ?? null;
  const orderKey = own.order?.by ?? stored.order?.by ?? null;
  return group === null && orderKey === null ? null : { group, orderKey };
}

function resolveBreaker(settings: NonNullable<QueueSettings['breaker']>): BreakerPolicy | null {
  if (settings === false) return null;
  const {
    failures = 10,
    cooldown = 5000,
    maxCooldown = 60_000,
    holdFor = DEFAULT_HOLD_MS,
  } = settings === true ? {} : settings;
  return { failures, cooldownMs: cooldown, maxCooldownMs: Math.max(cooldown, maxCooldown), holdForMs: holdFor };
}

/** GitHub sends large bodies, and does not send a refused one again. */
function defaultPayloadBytes({ inbound }: Pick<QueueSettings, 'inbound'>): number {
  return inbound?.verify === 'github' ? LIMITS.largestPayloadBytes : LIMITS.defaultPayloadBytes;
}
