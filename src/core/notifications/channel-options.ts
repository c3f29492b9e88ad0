import { z } from 'zod';
import { type TlsOptions, tlsSchema } from '../destinations/tls-options.ts';
import {
  httpUrlSchema,
  longPathSegments,
  secretsOfWebhook,
  type WebhookOptions,
  webhookSchema,
} from '../destinations/webhook-options.ts';
import { type Duration, type DurationSchema, durationWithin } from '../duration.ts';
import { LIMITS } from '../limits.ts';
import { exactText, nameSchema } from '../name.ts';
import { strict } from '../validate.ts';
import { CHANNEL_QUEUE_PREFIX } from './channel-queue.ts';
import { NOTICE_EVENTS, type NoticeEvent } from './notice.ts';

/** Where mail goes, and through which server. */
export interface EmailOptions {
  /** `smtp://user:password@host:587`, or `smtps://` for TLS from the start. */
  url: string;
  from: string;
  to: string | readonly string[];
  /** The server's own certificate authority, or a client certificate. With it, the server must offer TLS. */
  tls?: TlsOptions | undefined;
}

/** Somewhere that notifications go. Give one of `email`, `slack` and `webhook`. */
export interface ChannelOptions<D = Duration> {
  email?: EmailOptions | undefined;
  /** The URL of an incoming webhook. */
  slack?: { url: string } | undefined;
  webhook?: WebhookOptions | undefined;
  /** The events to send. Default: all. A schedule that names its own channels ignores this option. */
  events?: readonly NoticeEvent[] | undefined;
  /** Only what happens in these queues. Default: all. */
  queues?: readonly string[] | undefined;
  /**
   * How long a notification of dead letters, a breaker, overdue jobs or a halted replay waits, so that similar ones are
   * sent as one message. Default 10s. With 0, every notification is sent at once.
   */
  gather?: D | undefined;
}

export type ChannelSettings = ChannelOptions<number>;

export const CHANNEL_KINDS = ['email', 'slack', 'webhook'] as const;

/** A channel without its secrets. It is in the database, so that any process can address a notification. */
export interface ChannelRoute {
  readonly name: string;
  readonly kind: (typeof CHANNEL_KINDS)[number];
  readonly events: readonly NoticeEvent[];
  readonly queues: readonly string[] | null;
  readonly gatherMs: number;
}

export const channelNameSchema: z.ZodString = nameSchema.max(LIMITS.nameLength - CHANNEL_QUEUE_PREFIX.length);

const address = exactText(LIMITS.keyLength).regex(/\S@\S/, 'must be an e-mail address');

export function channelOptionsSchema(duration: DurationSchema): z.ZodType<ChannelSettings> {
  return strict({
    email: strict({
      url: z.url({ protocol: /^smtps?$/, hostname: /./, error: 'must be an smtp:// or smtps:// URL' }),
      from: address,
      to: z.union([address, z.array(address).min(1).max(100)], 'must be an e-mail address, or a list of them'),
      tls: tlsSchema.optional(),
    }).optional(),
    slack: strict({ url: httpUrlSchema }).optional(),
    webhook: webhookSchema.optional(),
    events: z.array(z.enum(NOTICE_EVENTS)).optional(),
    queues: z.array(nameSchema).optional(),
    gather: durationWithin(duration, '0ms', '1h').optional(),
  }).refine(
    (options) => CHANNEL_KINDS.filter((kind) => options[kind]).length === 1,
    'give one of email, slack and webhook',
  );
}

export function routeOf(name: string, settings: ChannelSettings): ChannelRoute {
  return {
    name,
    kind: CHANNEL_KINDS.find((kind) => settings[kind]) ?? 'webhook',
    events: settings.events ?? NOTICE_EVENTS,
    queues: settings.queues ?? null,
    gatherMs: settings.gather ?? 10_000,
  };
}

/** The credentials in a channel's options. The path of a Slack URL is one. */
export function credentialsOfChannel({ email, slack, webhook }: ChannelSettings): string[] {
  return [
    ...[email, slack, webhook].flatMap((options) => (options ? secretsOfWebhook(options).credentials : [])),
    ...(slack ? longPathSegments(slack.url) : []),
  ];
}
