// This file is only compiled, against the built package.
import type { Job, JsonOf, Queue, Reprise } from 'reprise-queue';
import { expectTypeOf } from 'vitest';
import { z } from 'zod';

declare const reprise: Reprise;

interface Order {
  id: string;
  placedAt: Date;
  paidAt?: Date | null;
  lines: { shippedAt: Date; parts: Order[] }[];
  period: [Date, number];
}

const orders = reprise.queue<Order, { doneAt: Date }>('orders');
expectTypeOf<Order>().toExtend<Parameters<typeof orders.add>[0]>();
orders.work(async ({ payload }) => {
  expectTypeOf(payload.placedAt).toEqualTypeOf<string>();
  expectTypeOf(payload.paidAt).toEqualTypeOf<string | null | undefined>();
  expectTypeOf(payload.lines[0].parts[0].placedAt).toEqualTypeOf<string>();
  expectTypeOf(payload.period).toEqualTypeOf<[string, number]>();
  return { doneAt: new Date() };
});
expectTypeOf(orders.result('job_1')).toEqualTypeOf<Promise<{ doneAt: string }>>();
orders.workBatch(async (jobs) => jobs.map(({ attempt }) => (attempt > 1 ? new Error('No') : { doneAt: new Date() })));
orders.workBatch((jobs) => Promise.allSettled(jobs.map(async () => ({ doneAt: new Date() }))));

// @ts-expect-error The handler must return the result.
orders.work(() => 'done');
// @ts-expect-error So must a batch's handler, for each job.
orders.workBatch(() => {});
// @ts-expect-error A handler does not get a Date.
orders.work((job: Job<Order>) => ({ doneAt: job.payload.placedAt }));

const schema = z.object({ at: z.iso.datetime().transform((text) => new Date(text)) });
reprise.queue('inferred', { schema }).work(({ payload }) => expectTypeOf(payload.at).toEqualTypeOf<Date>());
const named = reprise.queue<z.input<typeof schema>, number, z.output<typeof schema>>('named', { schema });
named.work(({ payload }) => payload.at.getTime());
reprise
  .queue<{ at: Date }>('revived', { schema: z.object({ at: z.coerce.date<Date>() }) })
  .work(({ payload }) => payload.at.getTime());

reprise.queue('untyped').work(({ payload }) => expectTypeOf(payload).toBeUnknown());
export const plain: Queue<{ n: number }> = reprise.queue<{ n: number }>('plain');
plain.work(async (_job: Job<{ n: number }>) => {});
plain.workBatch(() => {});
reprise.queue<number, void>('nothing').work(async () => {});

const checkout = reprise.queue<{ n: number }>('checkout', { resume: true });
checkout.work(async ({ step }) => {
  expectTypeOf(await step('a', async () => ({ at: new Date() }))).toEqualTypeOf<{ at: string }>();
  expectTypeOf(await step('b', () => new Date(), { keep: false })).toEqualTypeOf<Date>();
  expectTypeOf(await step('c', () => new Date(), { keep: Math.random() > 0.5 })).toEqualTypeOf<Date | string>();
  expectTypeOf(await step<Date>('d', () => new Date())).toEqualTypeOf<string>();
  expectTypeOf(await step<Date>('e', () => new Date(), { keep: false })).toEqualTypeOf<Date>();
  expectTypeOf(step('f', async () => {})).toEqualTypeOf<Promise<void>>();
});
checkout.workBatch(async ([job]) => expectTypeOf(await job.step('a', () => new Date())).toBeString());
checkout.work(async (_job: Job<{ n: number }>) => {});
export const anyQueue: Queue<{ n: number }> = checkout;
reprise.queue('both', { schema, resume: true }).work(async ({ payload, step }) => {
  expectTypeOf(payload.at).toEqualTypeOf<Date>();
  expectTypeOf(await step('a', () => payload.at)).toBeString();
});
plain.work(async ({ step }) => expectTypeOf(await step('a', () => new Date())).toEqualTypeOf<Date>());

type Tree = string | Tree[] | { [key: string]: Tree };
declare class Price {
  cents: number;
  format(): string;
}
expectTypeOf<JsonOf<Tree>>().toEqualTypeOf<Tree>();
expectTypeOf<JsonOf<Price>>().toEqualTypeOf<{ cents: number }>();
expectTypeOf<JsonOf<Record<string, unknown>>>().toEqualTypeOf<Record<string, unknown>>();
expectTypeOf<JsonOf<{ kind: 'a'; at: Date } | { kind: 'b' }>>().toEqualTypeOf<
  { kind: 'a'; at: string } | { kind: 'b' }
>();
expectTypeOf<JsonOf<Map<string, number>>>().toBeNever();
