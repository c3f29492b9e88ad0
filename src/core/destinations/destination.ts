import { z } from 'zod';
import type { BatchHandler, Handler } from '../jobs/job.ts';
import type { RetryOptions } from '../jobs/retry-options.ts';
import { LIMITS } from '../limits.ts';
import { nameSchema } from '../name.ts';
import { functionSchema } from '../validate.ts';

interface Traits {
  /** What it delivers to, such as `meta`. It is the queue's kind, and its `vendor` unless the queue names one. */
  readonly kind: string;
  /** Values to mask wherever an error, a reply or a log line holds them. */
  readonly secrets?: readonly string[] | undefined;
  /** The default retry options for this destination. Each retry option that the queue sets overrides its default. */
  readonly retry?: RetryOptions | undefined;
  /** Calls at once in one process, unless the queue says otherwise. */
  readonly concurrency?: number | undefined;
  /** Called when a process starts to serve the queue, before any job runs. It is not awaited. */
  readonly open?: (() => void) | undefined;
  /** Frees its connections, once no job is running. */
  readonly close?: (() => unknown) | undefined;
}

/** A ready-made way to run a queue's jobs, one at a time or in batches. Making one must open no connection. */
export type Destination<Payload = unknown> = Traits &
  (
    | { readonly deliver: Handler<Payload> }
    | { readonly batchSize: number; readonly deliverBatch: BatchHandler<Payload> }
  );

export const concurrencySchema: z.ZodInt = z.int().min(1).max(10_000);
export const batchSizeSchema: z.ZodInt = z.int().min(1).max(LIMITS.batchSize);

const traitsSchema = z.object({
  kind: nameSchema,
  secrets: z.array(z.string()).optional(),
  concurrency: concurrencySchema.optional(),
  open: functionSchema().optional(),
  close: functionSchema().optional(),
});

const deliverySchema = z.union([
  z.object({ deliver: functionSchema() }),
  z.object({ batchSize: batchSizeSchema, deliverBatch: functionSchema() }),
]);

/** The schema returns the original object and not a copy, because the object's methods may use `this`. */
export const destinationSchema: z.ZodType<Destination> = z.custom<Destination>().superRefine((value, context) => {
  if (!deliverySchema.safeParse(value).success) {
    context.addIssue(
      `must have a kind, and either deliver(job), or deliverBatch(jobs) with a batchSize of up to ${LIMITS.batchSize}`,
    );
    return;
  }
  for (const issue of traitsSchema.safeParse(value).error?.issues ?? []) context.addIssue({ ...issue });
});
