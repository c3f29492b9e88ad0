import { LIMITS } from './limits.ts';
import { DEFAULT_SEARCH_KEYS } from './payload-facts.ts';
import type { QueueSettings } from './queue-options.ts';
import { type RetryPolicy, resolveRetryPolicy } from './retry-policy.ts';

/** A queue's options with every default filled in and no secrets. Workers publish it to the database. */
export interface QueueDefinition {
  /** The kind of destination, or `function`. */
  readonly kind: string;
  readonly vendor: string | null;
  readonly retry: RetryPolicy;
  readonly concurrency: number;
  readonly timeoutMs: number | null;
  readonly leaseMs: number;
  readonly retentionMs: number;
  readonly resolvedRetentionMs: number | null;
  readonly maxPayloadBytes: number;
  readonly searchKeys: readonly string[];
}

export function defineQueue(settings: QueueSettings, defaultMaxRetries: number): QueueDefinition {
  const destination = settings.webhook ? 'webhook' : null;
  return {
    kind: destination ?? 'function',
    vendor: settings.vendor ?? destination,
    retry: resolveRetryPolicy(settings.retry ?? {}, defaultMaxRetries),
    concurrency: settings.concurrency ?? 20,
    timeoutMs: settings.timeout ?? (destination ? 30_000 : null),
    leaseMs: settings.lease ?? 30_000,
    retentionMs: settings.retention ?? 7 * 86_400_000,
    resolvedRetentionMs: settings.resolvedRetention ?? null,
    maxPayloadBytes: settings.maxPayloadBytes ?? LIMITS.defaultPayloadBytes,
    searchKeys: settings.searchKeys ?? DEFAULT_SEARCH_KEYS,
  };
}
