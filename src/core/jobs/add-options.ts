import { z } from 'zod';
import { type Duration, type DurationSchema, duration } from '../duration.ts';
import { LIMITS } from '../limits.ts';
import type { MessageMetadata } from '../messages/message.ts';
import { messageOptionsShape } from '../messages/message-options.ts';
import { exactText } from '../name.ts';
import { functionSchema, strict } from '../validate.ts';
import { runAtSchema, type Time } from './due-time.ts';
import { TRACEPARENT } from './job-extras.ts';
import { type PlacementValue, placementValueSchema } from './placement.ts';

/** How a job is added. */
export interface AddOptions<D = Duration> extends MessageMetadata {
  /** How long to wait before the first attempt. */
  delay?: D | undefined;
  /** When to make the first attempt, in place of `delay`. A time in the past means now. */
  runAt?: Time | undefined;
  priority?: 'high' | 'normal' | 'low' | undefined;
  /** The tenant that the job belongs to. Default: the payload's value at the queue's `groups.by`. */
  group?: PlacementValue | undefined;
  /** Jobs of one group with the same order key run one at a time, in order. Default: the value at `order.by`. */
  orderKey?: PlacementValue | undefined;
  /** While a job with this key is queued, running or retrying, adding again returns that job. */
  key?: string | undefined;
  /**
   * With `replace`, this payload and due time take the place of those of the key's waiting job. If that job has
   * started, the key gets one successor, which runs after it has ended. Default: `keep`.
   */
  onDuplicate?: 'keep' | 'replace' | undefined;
  /** Holds the key this long, whatever becomes of its job. */
  keyFor?: D | undefined;
  /** Makes the whole call safe to repeat for 24 hours. The same key with other payloads is refused. */
  idempotencyKey?: string | undefined;
  /** The W3C trace context that each attempt's span links to. Default: the active OpenTelemetry span's. */
  traceparent?: string | undefined;
  /**
   * The job commits or rolls back with this: your `pg` client inside a transaction, or an ORM's transaction through
   * `reprise-queue/adapters`. For `addSync`, your database.
   */
  transaction?: object | undefined;
}

/** How a job is added whose first attempt has failed elsewhere. */
export interface AddFailedOptions extends Omit<AddOptions, 'delay' | 'runAt' | 'onDuplicate'> {
  /** When it failed. Default: now, which a time in the future also means. */
  failedAt?: Time | undefined;
}

export interface AddSettings extends AddOptions<number> {
  failedAt?: Date | undefined;
  runAt?: Date | undefined;
  group?: string | undefined;
  orderKey?: string | undefined;
  /** Each payload's own group, in place of `group`. */
  groups?: readonly (string | undefined)[] | undefined;
  /** Each payload's own order key, in place of `orderKey`. */
  orderKeys?: readonly (string | undefined)[] | undefined;
}

type PlacementFunction<Payload> = (payload: Payload) => PlacementValue | null | undefined;

/** How several jobs are added. */
export interface AddManyOptions<Payload> extends Omit<AddOptions, 'key' | 'group' | 'orderKey'> {
  /** The group of every job, or a function that gives each payload's. Where it gives none, `groups.by` applies. */
  group?: PlacementValue | PlacementFunction<Payload> | undefined;
  /** The order key of every job, or a function that gives each payload's. Where it gives none, `order.by` applies. */
  orderKey?: PlacementValue | PlacementFunction<Payload> | undefined;
  /** Gives each payload's key. */
  key?: ((payload: Payload) => string | undefined) | undefined;
}

export const keySchema: z.ZodString = exactText(LIMITS.keyLength);

export const prioritySchema: z.ZodType<'high' | 'normal' | 'low', 'high' | 'normal' | 'low'> = z.enum([
  'high',
  'normal',
  'low',
]);

export const onDuplicateSchema: z.ZodType<'keep' | 'replace', 'keep' | 'replace'> = z.enum(['keep', 'replace']);

export function addOptionsShape(durationSchema: DurationSchema): {
  delay: z.ZodOptional<DurationSchema>;
  priority: z.ZodOptional<typeof prioritySchema>;
  key: z.ZodOptional<z.ZodString>;
  keyFor: z.ZodOptional<DurationSchema>;
} {
  return {
    delay: durationSchema.optional().describe('How long to wait before the first attempt, such as 10s'),
    priority: prioritySchema.optional(),
    key: keySchema.optional().describe('While a job with this key is unfinished, adding again returns that job'),
    keyFor: durationSchema.optional().describe('Holds the key this long, whatever becomes of its job'),
  };
}

const fullShape = {
  ...addOptionsShape(duration),
  ...messageOptionsShape,
  group: placementValueSchema.optional(),
  orderKey: placementValueSchema.optional(),
  runAt: runAtSchema.optional(),
  onDuplicate: onDuplicateSchema.optional(),
  idempotencyKey: keySchema.optional(),
  traceparent: z.string().regex(TRACEPARENT, 'must be a W3C traceparent').optional(),
  // The transactions of some libraries are functions. The store refuses those, and names the adapter to use.
  transaction: z.custom<object>((value) => Object(value) === value, 'must be a database client').optional(),
};

function checkCombinations(options: Omit<AddSettings, 'key'> & { key?: unknown }, context: z.RefinementCtx): void {
  const given = [options.key, options.idempotencyKey].filter((key) => key !== undefined).length;
  if (given === 2) context.addIssue('give a key or an idempotency key, not both');
  if (given === 0 && options.keyFor !== undefined)
    context.addIssue('a time to hold the key needs a key, and none was given');
  if (options.delay !== undefined && options.runAt !== undefined)
    context.addIssue('give a delay or a time to run at, not both');
  if (options.onDuplicate !== 'replace') return;
  if (options.key === undefined) context.addIssue('replacing a job needs its key, and none was given');
  if (options.keyFor !== undefined) context.addIssue('a key cannot be held for a time by a job that is to be replaced');
}

export const addOptionsSchema: z.ZodType<AddSettings> = strict(fullShape).superRefine(checkCombinations);

export const addManyOptionsSchema: z.ZodType<Omit<AddSettings, 'key'>> = strict({
  ...fullShape,
  key: functionSchema("must be a function that gives each payload's key").optional(),
}).superRefine(checkCombinations);

export const addFailedOptionsSchema: z.ZodType<AddSettings> = strict({
  ...fullShape,
  failedAt: runAtSchema.refine((time) => time.getTime() >= 0, 'must not be before 1970').optional(),
  delay: z.never().optional(),
  runAt: z.never().optional(),
  onDuplicate: z.never().optional(),
}).superRefine(checkCombinations);
