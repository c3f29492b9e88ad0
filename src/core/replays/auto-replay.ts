import { z } from 'zod';
import { DEFAULT_CANARY, DEFAULT_RATE } from '../dlq/bulk-actions.ts';
import { type Duration, type DurationSchema, durationWithin } from '../duration.ts';
import { strict } from '../validate.ts';
import { canarySchema, rateSchema } from './replay-pace.ts';

/** The name under which automatic replays appear in the audit log and in histories. */
export const AUTO_ACTOR = 'reprise';

/** When and how Reprise replays a cause's `exhausted` entries by itself. */
export interface AutoReplayOptions<D = Duration> {
  /** The wait after the cause's newest dead letter. It doubles with each try that halts. Default 10m. */
  after?: D | undefined;
  /** Entries a second, at most. Default 100. */
  rate?: number | undefined;
  /** Entries to send first. Default 10. */
  canary?: number | undefined;
  /** The most automatic replays of one entry, whatever its cause. Default 5. */
  tries?: number | undefined;
}

export const autoReplayPolicySchema = z.object({ afterMs: z.int(), rate: z.number(), canary: z.int(), tries: z.int() });
export type AutoReplayPolicy = z.output<typeof autoReplayPolicySchema>;

export function autoReplayOptionsSchema(duration: DurationSchema): z.ZodType<AutoReplayOptions<number>> {
  return strict({
    after: durationWithin(duration, '100ms', '30d').optional(),
    rate: rateSchema.optional(),
    canary: canarySchema.optional(),
    tries: z.int().min(1).max(1000).optional(),
  });
}

export function resolveAutoReplay(settings: boolean | AutoReplayOptions<number> | undefined): AutoReplayPolicy | null {
  if (!settings) return null;
  const {
    after = 600_000,
    rate = DEFAULT_RATE,
    canary = DEFAULT_CANARY,
    tries = 5,
  } = settings === true ? {} : settings;
  return { afterMs: after, rate, canary, tries };
}

/** A cause that has dead letters which may be replayed automatically. */
export interface WaitingCause {
  readonly causeId: string;
  readonly newestDeadLetterAt: number;
  /** The earliest last failure among the entries that may be replayed. */
  readonly oldestAt: number;
  /** The latest first failure among them, which says when the last of them passes its `ttl`. */
  readonly latestFirstFailureAt: number;
  /** The cause's latest automatic replay. */
  readonly lastTry: {
    readonly replayId: number;
    readonly startedAt: number;
    readonly endedAt: number | null;
    readonly halted: boolean;
    /** How many tries in a row had halted before it. */
    readonly haltsBefore: number;
  } | null;
}

/** The wait stops doubling here, so that the time of the next try is always a valid date. */
const MOST_DOUBLINGS = 16;

/** When a cause's next try is, and how many in a row have halted. Null while its last try is under way. */
export function nextTryOf(
  { newestDeadLetterAt, oldestAt, lastTry }: WaitingCause,
  { afterMs }: AutoReplayPolicy,
): { at: number; halts: number } | null {
  if (lastTry && lastTry.endedAt === null) return null;
  // If none of the entries that the halted try left is still waiting, this is a new incident.
  if (!lastTry?.halted || oldestAt > (lastTry.endedAt ?? 0)) return { at: newestDeadLetterAt + afterMs, halts: 0 };
  const halts = Math.min(lastTry.haltsBefore + 1, MOST_DOUBLINGS);
  // The canaries may have failed with another cause, and then they are not this cause's newest dead letters.
  return { at: Math.max(newestDeadLetterAt, lastTry.startedAt) + afterMs * 2 ** halts, halts };
}
