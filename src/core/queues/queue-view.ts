import { z } from 'zod';
import { autoReplayPolicySchema } from '../replays/auto-replay.ts';

/** How many jobs are in each status. */
const countsSchema = z.object({
  queued: z.int(),
  running: z.int(),
  succeeded: z.int(),
  retrying: z.int(),
  pending: z.int(),
  replaying: z.int(),
  resolved: z.int(),
  discarded: z.int(),
  retryingNow: z.int().describe('Entries that are replaying, or retrying with an attempt in flight'),
  waitingToRetry: z.int().describe('Entries that are retrying with no attempt in flight'),
});
export type Counts = z.output<typeof countsSchema>;

/** Due jobs that cannot start. They have not failed, so nothing else would show them. */
const heldSchema = z.object({
  queue: z.string(),
  reason: z.enum(['paused', 'no_worker', 'breaker', 'bridge', 'blocked']),
  count: z.int(),
  since: z.date().nullable().describe('When the oldest fell due; null if all of them wait in a bulk replay'),
});
export type Held = z.output<typeof heldSchema>;

/** A process that runs jobs. */
export const workerInfoSchema = z.object({
  id: z.string(),
  host: z.string(),
  pid: z.int(),
  queues: z.array(z.string()),
  startedAt: z.date(),
  seenAt: z.date().describe('Its latest heartbeat'),
});
export type WorkerInfo = z.output<typeof workerInfoSchema>;

export const statsSchema = countsSchema.extend({
  held: z.int().describe('Due jobs kept back by a pause, a breaker, a bridge that is down or the lack of a worker'),
  heldQueues: z.array(heldSchema),
  total: z.int().describe('Entries in any status'),
  last24h: z.int().describe('Entries that first failed in the last day, to the minute'),
});
/** The counts of all queues, or of one. */
export type Stats = z.output<typeof statsSchema>;

const rateLimitView = z.object({ max: z.int(), perMs: z.int() }).nullable();

/** A queue as the database knows it. */
export const queueInfoSchema = z.object({
  name: z.string(),
  paused: z.boolean(),
  closed: z.boolean().describe('Whether it refuses jobs, because it was deleted or was removed from reprise.yaml'),
  kind: z.string().describe('Its kind of destination, pull, or function'),
  vendor: z.string().nullable(),
  retry: z.object({
    waits: z.union([z.array(z.int()).readonly(), z.object({ baseMs: z.int(), factor: z.number(), maxMs: z.int() })]),
    maxRetries: z.int(),
    jitter: z.number(),
    ttlMs: z.int().nullable(),
  }),
  resume: z.boolean().describe('Whether retries and replays skip the steps that are done'),
  concurrency: z.int(),
  timeoutMs: z.int().nullable(),
  rateLimit: rateLimitView,
  globalConcurrency: z.int().nullable().describe('The most jobs that run at once, across all processes'),
  groups: z.object({ by: z.string().nullable(), concurrency: z.int().nullable(), rateLimit: rateLimitView }).nullable(),
  order: z.object({ by: z.string().nullable(), onDeadLetter: z.enum(['block', 'skip']) }).nullable(),
  autoReplay: autoReplayPolicySchema.nullable(),
  breaker: z
    .object({
      state: z.enum(['closed', 'open', 'probing']),
      recentFailures: z.int().describe('Different jobs that have failed in a row, while it is closed'),
      reason: z.string().nullable().describe('The error that opened it'),
      openedAt: z.date().nullable(),
      nextProbeAt: z.date().nullable().describe('Null while it is closed, or no job is waiting to be its probe'),
      failures: z.int(),
      cooldownMs: z.int(),
      maxCooldownMs: z.int(),
      holdForMs: z.int(),
    })
    .nullable(),
  bridge: z
    .object({
      source: z.string().describe('Where it reads dead letters from'),
      error: z.string().nullable().describe('Why it is down; null while it works'),
      downSince: z.date().nullable(),
      settling: z.int().describe('Attempts that it has sent, and whose outcome is not known yet'),
    })
    .optional()
    .describe('Present if the queue has a bridge'),
  workers: z.int().describe('Live processes that serve it'),
  oldestDueAt: z.date().nullable().describe('Of the jobs that are due and have not started'),
  held: heldSchema.nullable(),
  counts: countsSchema,
});
export type QueueInfo = z.output<typeof queueInfoSchema>;
