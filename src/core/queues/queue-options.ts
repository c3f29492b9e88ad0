import type { StandardSchemaV1 } from '@standard-schema/spec';
import { z } from 'zod';
import { listSecrets } from '../access/secret-list.ts';
import { type Bridge, bridgeSchema } from '../bridges/bridge.ts';
import { type BullmqOptions, bullmqSchema } from '../bridges/bullmq-options.ts';
import { type RabbitMqOptions, rabbitMqSchema } from '../bridges/rabbitmq-options.ts';
import { type SqsOptions, sqsSchema } from '../bridges/sqs-options.ts';
import { concurrencySchema, type Destination, destinationSchema } from '../destinations/destination.ts';
import { type EndpointOptions, queueWebhookSchema } from '../destinations/endpoint-options.ts';
import { type Ga4Options, ga4Schema } from '../destinations/ga4-options.ts';
import { type GoogleAdsOptions, googleAdsSchema } from '../destinations/google-ads-options.ts';
import { type MetaOptions, metaSchema } from '../destinations/meta-options.ts';
import { problemOfWebhookSecret, type WebhookOptions } from '../destinations/webhook-options.ts';
import { type StepOptions, stepsSchema } from '../destinations/workflow-options.ts';
import { type Duration, type DurationSchema, durationWithin } from '../duration.ts';
import { type RateLimitOptions, rateLimitSchema } from '../flow/rate-limit.ts';
import { type GroupOptions, groupsSchema } from '../groups/group-options.ts';
import { type InboundOptions, inboundSchema, problemOfSecret } from '../inbound/inbound-options.ts';
import { type RetryOptions, retrySchema } from '../jobs/retry-options.ts';
import { LIMITS } from '../limits.ts';
import { nameSchema } from '../name.ts';
import { type OrderOptions, orderSchema } from '../order/order-options.ts';
import { redactSchema } from '../redaction/redact-option.ts';
import { type AutoReplayOptions, autoReplayOptionsSchema } from '../replays/auto-replay.ts';
import { flagOrOptions, strict } from '../validate.ts';

/** When a breaker opens, and how often it then probes. */
export interface BreakerOptions<D = Duration> {
  /** Different jobs that must fail in a row. At least, and by default, 10. */
  failures?: number | undefined;
  /** The wait before the first probe, which doubles with each one. Default 5s. */
  cooldown?: D | undefined;
  /** The longest wait between probes. Default 1m. */
  maxCooldown?: D | undefined;
  /** For this long after it opens, a probe that fails uses no retry. Default 3d. */
  holdFor?: D | undefined;
}

/** Options that are set for a whole instance, and that a queue can override. */
export interface QueueDefaults<D = Duration> {
  /** How long a job stays claimed after its worker goes silent. Default 30s. */
  lease?: D | undefined;
  /** How long a job that never failed is kept after it succeeds. Default 7d. */
  retention?: D | undefined;
  /** How long a resolved entry is kept. Default: for ever. */
  resolvedRetention?: D | undefined;
  /** How long a discarded entry is kept. Default: for ever. */
  discardedRetention?: D | undefined;
  /** Default 1 MiB. */
  maxPayloadBytes?: number | undefined;
}

/** How a worker runs a queue's jobs. */
export interface WorkOptions<D = Duration> {
  /** Calls of the handler at once, in this process. Default: 20, or 2 for batches. */
  concurrency?: number | undefined;
  /** Aborts `job.signal` and fails the attempt. Default: 30s for a destination, none for a function. */
  timeout?: D | undefined;
}

/** A queue's options, the same in code and in reprise.yaml. */
export interface QueueOptions<Input = unknown, Output = Input, D = Duration> extends QueueDefaults<D>, WorkOptions<D> {
  retry?: RetryOptions<D> | undefined;
  /** With `any`, a job's body may be any bytes. Default: `json`. */
  body?: 'json' | 'any' | undefined;
  /** At most `max` attempts start in any period of `per`, evenly spaced, across all processes. */
  rateLimit?: RateLimitOptions<D> | undefined;
  /** The most jobs that run at once, across all processes. */
  globalConcurrency?: number | undefined;
  /** Makes the groups with due work take turns, and gives each its own limits and breaker. */
  groups?: boolean | GroupOptions<D> | undefined;
  /** Where a job's order key comes from, and whether a dead letter holds the jobs behind it. */
  order?: boolean | OrderOptions | undefined;
  /** Stops starting jobs while the receiver is down. Default: on for a destination, off for a function. */
  breaker?: boolean | BreakerOptions<D> | undefined;
  /** Replays a cause's `exhausted` entries, with a canary, once no more have arrived for a while. Default: off. */
  autoReplay?: boolean | AutoReplayOptions<D> | undefined;
  /** Delivers each job by HTTP POST, to one URL or to the `endpoint` that is found for it. */
  webhook?: WebhookOptions | EndpointOptions<Output> | undefined;
  /** Takes signed webhooks at `POST /v1/inbound/{queue}`. A `webhook` then forwards them, signed in the same way. */
  inbound?: InboundOptions | undefined;
  /** Leaves the jobs to workers that claim them over HTTP. */
  pull?: boolean | undefined;
  /** Runs each job through commands and webhooks, in order. */
  steps?: readonly StepOptions<D>[] | undefined;
  /** Stores each step that succeeds, so that retries and replays skip it. Default: they start from the first step. */
  resume?: boolean | undefined;
  /** Sends each event to Google Ads as an offline conversion. */
  googleAds?: GoogleAdsOptions<D> | undefined;
  /** Sends each event through Meta's Conversions API. */
  meta?: MetaOptions | undefined;
  /** Sends each event through GA4's Measurement Protocol. */
  ga4?: Ga4Options | undefined;
  /** Delivers each job to a destination of your own. In code only. */
  destination?: Destination<Output> | undefined;
  /** Takes in the dead letters of a RabbitMQ queue, and replays each to the queue that it died in. */
  rabbitmq?: RabbitMqOptions<D> | undefined;
  /** Takes in the messages of an Amazon SQS dead-letter queue, and replays each to its source queue. */
  sqs?: SqsOptions<D> | undefined;
  /** Copies the failed jobs of a BullMQ queue. A replay retries the same job there. */
  bullmq?: BullmqOptions | undefined;
  /** Takes dead letters from a system of your own, and sends replays back to it. In code only. */
  bridge?: Bridge | undefined;
  /** How long a due job may wait before the channels are told. Default 15m; 0 is never. */
  overdueAfter?: D | undefined;
  /** A label to search by. Default: the kind of destination. */
  vendor?: string | undefined;
  /** Dotted payload paths to find entries by. Default: the message, anonymous and user ids. */
  searchKeys?: readonly string[] | undefined;
  /** Payload paths and headers that only admins may see. Once stored, it stays until another list, or `[]`, is given. */
  redact?: readonly string[] | undefined;
  /** A Standard Schema validator, applied when a job is added and before it runs. In code only. */
  schema?: StandardSchemaV1<Input, Output> | undefined;
}

/** Options once parsed: every duration is in milliseconds. */
export type QueueSettings = QueueOptions<unknown, unknown, number>;

/** The options that give a queue a bridge. */
const BRIDGE_OPTIONS = ['rabbitmq', 'sqs', 'bullmq', 'bridge'] as const;

/** A broker's own consumers run a bridge's jobs, so Reprise cannot limit or order them as these options promise. */
const NOT_WITH_A_BRIDGE = ['groups', 'order', 'resume'] as const;

/** The options that a pull queue cannot have, each with the reason. */
const NOT_WITH_PULL = {
  resume: 'does not apply to a pull queue, because a pull worker cannot store steps',
  concurrency:
    'does not apply to a pull queue, because each worker chooses how many jobs it takes. Use globalConcurrency to limit them all',
} as const;

/** The options that give a queue a destination. Each is an alternative to a handler in code. */
const DESTINATION_OPTIONS = [
  'webhook',
  'steps',
  'googleAds',
  'meta',
  'ga4',
  'destination',
  ...BRIDGE_OPTIONS,
  'pull',
] as const;

/** Whether the options say how the queue's jobs are run. */
export function hasDestination(settings: QueueSettings): boolean {
  return waysGiven(settings).length > 0;
}

function waysGiven(settings: QueueSettings): string[] {
  return DESTINATION_OPTIONS.filter((way) => settings[way]);
}

type ShapeOf<Options> = { [K in keyof Required<Options>]: z.ZodOptional<z.ZodType<NonNullable<Options[K]>>> };

export function queueDefaultsShape(duration: DurationSchema): ShapeOf<QueueDefaults<number>> {
  return {
    lease: durationWithin(duration, '100ms', '1d').optional(),
    retention: duration.optional(),
    resolvedRetention: duration.optional(),
    discardedRetention: duration.optional(),
    maxPayloadBytes: z.int().min(1).max(LIMITS.largestPayloadBytes).optional(),
  };
}

export function workOptionsShape(duration: DurationSchema): ShapeOf<WorkOptions<number>> {
  return {
    concurrency: concurrencySchema.optional(),
    timeout: durationWithin(duration, '1ms', '24d').optional(),
  };
}

/** The one schema of a queue's options. `duration` says whether bare milliseconds are accepted. */
export function queueOptionsSchema(duration: DurationSchema): z.ZodType<QueueSettings> {
  return strict({
    ...queueDefaultsShape(duration),
    ...workOptionsShape(duration),
    retry: retrySchema(duration).optional(),
    body: z.enum(['json', 'any']).optional(),
    rateLimit: rateLimitSchema(duration).optional(),
    globalConcurrency: z.int().min(1).max(1_000_000).optional(),
    groups: groupsSchema(duration).optional(),
    order: orderSchema.optional(),
    autoReplay: flagOrOptions(autoReplayOptionsSchema(duration)).optional(),
    breaker: breakerSchema(duration).optional(),
    webhook: queueWebhookSchema.optional(),
    inbound: inboundSchema.optional(),
    pull: z.boolean().optional(),
    steps: stepsSchema(duration).optional(),
    resume: z.boolean().optional(),
    googleAds: googleAdsSchema(duration).optional(),
    meta: metaSchema.optional(),
    ga4: ga4Schema.optional(),
    destination: destinationSchema.optional(),
    rabbitmq: rabbitMqSchema(duration).optional(),
    sqs: sqsSchema(duration).optional(),
    bullmq: bullmqSchema.optional(),
    bridge: bridgeSchema.optional(),
    overdueAfter: duration.optional(),
    vendor: nameSchema.optional(),
    searchKeys: z.array(nameSchema).max(20).optional(),
    redact: redactSchema.optional(),
    schema: z.custom<StandardSchemaV1>((value) => '~standard' in Object(value), 'must be a Standard Schema').optional(),
  }).superRefine((settings, context) => {
    checkInbound(settings, context);
    const ways = waysGiven(settings);
    if (ways.length > 1) context.addIssue(`a queue runs its jobs in one way. Give only one of ${ways.join(' and ')}`);
    for (const [name, message] of Object.entries(settings.pull ? NOT_WITH_PULL : {}))
      if (settings[name as keyof typeof NOT_WITH_PULL]) context.addIssue({ code: 'custom', path: [name], message });
    if (!BRIDGE_OPTIONS.some((way) => settings[way])) return;
    for (const name of NOT_WITH_A_BRIDGE.filter((option) => settings[option]))
      context.addIssue({
        code: 'custom',
        path: [name],
        message: "does not apply to a bridge, because the broker's own consumers run its jobs",
      });
  });
}

/** A webhook that forwards inbound requests signs them as their sender does, so its secret has that sender's form. */
function checkInbound({ inbound, webhook, body }: QueueSettings, context: z.RefinementCtx): void {
  if (inbound && body === 'json')
    context.addIssue({ code: 'custom', path: ['body'], message: 'a queue with inbound takes any body' });
  if (!webhook?.secret || 'endpoint' in webhook) return;
  const message = listSecrets(webhook.secret)
    .map((secret) => (inbound ? problemOfSecret(inbound.verify, secret) : problemOfWebhookSecret(secret)))
    .find(Boolean);
  if (message) context.addIssue({ code: 'custom', path: ['webhook', 'secret'], message });
}

function breakerSchema(duration: DurationSchema): z.ZodType<boolean | BreakerOptions<number>> {
  return flagOrOptions(
    strict({
      failures: z.int().min(10).max(1000).optional(),
      cooldown: durationWithin(duration, '10ms', '1d').optional(),
      maxCooldown: durationWithin(duration, '10ms', '1d').optional(),
      holdFor: duration.optional(),
    }),
  );
}
