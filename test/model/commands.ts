import fc from 'fast-check';
import { expect } from 'vitest';
import { isExpired } from '../../src/core/jobs/decide-outcome.ts';
import { feedReplays } from '../../src/engine/replays/feed-replays.ts';
import type { ClaimedJob } from '../../src/store/queries/jobs/claimed-jobs.ts';
import { foldCountDeltas } from '../../src/store/queries/stats/count-deltas.ts';
import type { Instance } from '../conformance/instance.ts';
import { LEASE_MS, publicId } from '../conformance/manual-worker.ts';
import { recount } from '../conformance/recount.ts';
import { isOnSchedule, type Model, type ModelJob, TTL_MS, WAITS } from './model.ts';

/** One queue of the real thing, with every claim that was ever made on it, stale ones included. */
export interface Real extends Instance {
  readonly queue: string;
  readonly claims: ClaimedJob[];
}

/** Makes a command of an action and its random arguments. The stored jobs are compared with the model after each. */
function command<Args extends object>(
  weight: number,
  args: { [Name in keyof Args]: fc.Arbitrary<Args[Name]> },
  action: (model: Model, real: Real, args: Args) => Promise<unknown>,
) {
  const arbitrary = fc.record(args).map(
    (values): fc.AsyncCommand<Model, Real> => ({
      check: () => true,
      async run(model, real) {
        await action(model, real, values as Args);
        await compare(model, real);
      },
      toString: () => `${action.name}(${JSON.stringify(values)})`,
    }),
  );
  return Array<typeof arbitrary>(weight).fill(arbitrary);
}

async function compare(model: Model, { dlq, queue }: Real) {
  const [jobs, entries, stats] = await Promise.all([
    dlq.jobs({ queue, limit: 200 }),
    dlq.search({ queue, status: 'all', limit: 200 }),
    dlq.stats({ queue }),
  ]);
  const expected = model.where(() => true).map((job) => ({ job, summary: summaryOf(job) }));
  expect(jobs.items.reverse()).toMatchObject(expected.map(({ summary }) => summary));
  expect(stats).toMatchObject(recount(expected.map(({ summary }) => summary)));
  const failed = expected.filter(({ job }) => job.firstFailedAt !== null);
  expect([entries.total, entries.events.length]).toEqual([failed.length, failed.length]);
  for (const { job, summary } of failed) {
    const { dueAt, ...shared } = summary;
    expect(entries.events.find(({ id }) => id === job.id)).toMatchObject({
      ...shared,
      nextRetryAt: dueAt,
      retriesUsed: job.retriesUsed,
      reason: job.reason,
      firstFailedAt: new Date(job.firstFailedAt ?? 0),
      userId: 'u1',
    });
  }
}

function summaryOf({ id, status, lease, dueAt, outcomes }: ModelJob) {
  return {
    id,
    status: status === 'queued' && lease ? ('running' as const) : status,
    running: lease !== null,
    attempts: outcomes.length,
    dueAt: dueAt === null || lease ? null : new Date(dueAt),
  };
}

/** Counts from the end, as the latest are the likeliest to be still in play. */
function pick<Item>(items: Item[], index: number) {
  return items.at(-1 - (index % items.length));
}

async function add(model: Model, { reprise, queue }: Real, { key, delay }: { key?: string; delay: number }) {
  const holder = model.holderOf(key);
  const added = await reprise.queue(queue).add({ user_id: 'u1' }, { key, delay });
  expect(added).toMatchObject(holder ? { id: holder.id, duplicate: true } : { duplicate: false });
  if (!holder) model.add(added.id, key, delay);
}

async function claim(model: Model, { worker, engine, queue, claims }: Real, { limit }: { limit: number }) {
  const { retry } = await engine.runtime.queues.definitionOf(queue);
  for (const suspects of [false, true]) {
    const due = model.due().filter(({ lossesInARow }) => lossesInARow > 1 === suspects);
    const taken = await worker.claim(queue, limit, suspects);
    expect(taken).toHaveLength(Math.min(limit, due.length));
    for (const claimed of taken) {
      const job = due.find(({ id }) => id === publicId(claimed));
      if (!job) throw new Error(`${publicId(claimed)} was claimed, and is not due`);
      model.claim(job, LEASE_MS);
      claims.push(claimed);
      expect(isExpired(claimed, retry, model.now)).toBe(model.isTooLate(job));
      if (!model.isTooLate(job)) continue;
      await worker.settle(claimed, { kind: 'expired', at: model.now });
      model.end(job, 'expire');
    }
  }
}

const ENDINGS = ['succeed', 'succeed', 'fail', 'fail', 'fail', 'failForGood', 'snooze', 'release'] as const;
type Ending = (typeof ENDINGS)[number];

async function settle(
  model: Model,
  { worker, claims }: Real,
  { index, ending, stale }: { index: number; ending: Ending; stale: boolean },
) {
  const isHeld = (claimed: ClaimedJob) =>
    model.jobs.get(publicId(claimed))?.lease && claims.findLast(({ id }) => id === claimed.id) === claimed;
  const claimed = pick(
    claims.filter((other) => !isHeld(other) === stale),
    index,
  );
  if (!claimed) return;
  if (ending === 'succeed') await worker.succeed(claimed);
  else if (ending === 'snooze')
    await worker.settle(claimed, { kind: 'snoozed', until: model.now + 90_000, state: null });
  else if (ending === 'release') await worker.settle(claimed, { kind: 'released' });
  else await worker.fail(claimed, ending === 'fail' ? 'delivery_failed' : 'permanent');
  if (!stale) model.end(model.jobs.get(publicId(claimed)) as ModelJob, ending);
}

async function passTime(model: Model, { clock, engine }: Real, { ms }: { ms: number }) {
  clock.skip(ms);
  model.now += ms;
  await engine.recoverLeases();
  await foldCountDeltas(engine.runtime.store);
  for (const job of model.where(({ lease }) => lease && lease.until <= model.now)) model.end(job, 'lose');
}

async function crashRepeatedly(model: Model, real: Real, { times }: { times: number }) {
  for (let round = 0; round < times; round++) {
    await claim(model, real, { limit: 1 });
    await passTime(model, real, { ms: LEASE_MS });
  }
}

async function failRepeatedly(model: Model, real: Real, { waits }: { waits: number[] }) {
  for (const ms of waits) {
    await claim(model, real, { limit: 4 });
    for (const _ of model.where(({ lease }) => lease))
      await settle(model, real, { index: 0, ending: 'fail', stale: false });
    await passTime(model, real, { ms });
  }
}

const VERBS = ['replay', 'replay', 'replay', 'discard', 'discard', 'restore', 'restore', 'undo', 'remove'] as const;
type Acting = { index: number; verb: (typeof VERBS)[number] };

async function actOn(model: Model, { dlq }: Real, job: ModelJob | undefined, verb: Acting['verb']) {
  if (!job) return;
  const { results } = await dlq[`${verb}Many`]([job.id]);
  expect(results).toMatchObject([{ ok: model.act(job, verb) }]);
}

function act(model: Model, real: Real, { index, verb }: Acting) {
  const jobs = model.where(() => true);
  return actOn(model, real, pick(jobs, index), verb);
}

/** A discard that is taken back, often of a job that is in flight or has just been replayed. */
async function discardAndUndo(
  model: Model,
  real: Real,
  { index, replay, ending }: { index: number; replay: boolean; ending: Ending },
) {
  const job = pick(
    model.where(({ status }) => status !== 'succeeded' && status !== 'resolved'),
    index,
  );
  if (replay) await actOn(model, real, job, 'replay');
  await actOn(model, real, job, 'discard');
  if (job?.lease) await settle(model, real, { index: 0, ending, stale: false });
  await actOn(model, real, job, 'undo');
}

/** A whole attempt, often of a job just replayed, and often with an operator coming between its claim and its end. */
async function attempt(
  model: Model,
  real: Real,
  { replay, between, ending }: { replay: boolean; between: readonly Acting['verb'][]; ending: Ending },
) {
  if (replay) await actOn(model, real, model.where(({ status, lease }) => !lease && status === 'pending')[0], 'replay');
  await claim(model, real, { limit: 1 });
  const latest = real.claims.at(-1);
  for (const verb of between) await actOn(model, real, latest && model.jobs.get(publicId(latest)), verb);
  await compare(model, real);
  await settle(model, real, { index: 0, ending, stale: false });
}

async function actOnMatching(model: Model, { dlq, queue }: Real, { verb }: Pick<Acting, 'verb'>) {
  const { status, done } = (
    {
      replay: { status: ['pending'], done: 'queued' },
      discard: { status: ['pending', 'retrying'], done: 'discarded' },
      restore: { status: ['discarded'], done: 'restored' },
      undo: { status: ['discarded'], done: 'undone' },
      remove: { status: ['discarded', 'resolved'], done: 'removed' },
    } as const
  )[verb];
  const matching = model.where((job) => status.some((name) => name === job.status));
  const request = { filter: { queue, status }, confirmCount: matching.length };
  const answer = await dlq[`${verb}Matching`](request);
  const moved = matching.filter((job) => (verb === 'replay' ? model.replayInBulk(job) : model.act(job, verb)));
  expect(answer).toMatchObject({ [done]: moved.length, remaining: matching.length - moved.length });
}

/** The pace has tests of its own. Here a replay may let go of any entries that it holds, and of no others. */
async function feed(model: Model, { engine, queue }: Real) {
  const held = model.paused ? [] : model.where((job) => job.status === 'retrying' && job.dueAt === null);
  for (const { from } of (await feedReplays(engine.runtime, [queue])).moves) {
    const job = held.find(({ id }) => id === publicId(from));
    if (!job) throw new Error(`${publicId(from)} was let go, and was not held`);
    job.dueAt = model.now;
  }
}

async function retryWaiting(model: Model, { dlq, queue }: Real) {
  const waiting = model.where((job) => isOnSchedule(job) && !job.lease && (job.dueAt ?? 0) > model.now);
  expect(await dlq.retryWaiting({ filter: { queue } })).toEqual({ queued: waiting.length, remaining: 0 });
  for (const job of waiting) model.act(job, 'replay');
}

async function setPaused(model: Model, { dlq, queue }: Real, { paused }: { paused: boolean }) {
  await (paused ? dlq.pauseQueue(queue) : dlq.resumeQueue(queue));
  model.paused = paused;
}

const index = fc.nat(20);
const rarely = fc.constantFrom(false, false, false, false, true);
const ending = fc.constantFrom(...ENDINGS);
const between = fc.constantFrom<Acting['verb'][][]>([], [], [], ['discard'], ['discard', 'restore']);
const verb = fc.constantFrom(...VERBS);

/** Everything that producers, workers, operators and the clock can do, in proportions that keep jobs moving. */
export const commands = [
  ...command(6, { key: fc.constantFrom(undefined, undefined, 'a', 'b'), delay: fc.constantFrom(0, 0, 0, 1000) }, add),
  ...command(4, { limit: fc.integer({ min: 1, max: 4 }) }, claim),
  ...command(5, { index, ending, stale: rarely }, settle),
  ...command(2, { ms: fc.constantFrom(1, 1000, LEASE_MS - 1, LEASE_MS, 60_000, 300_000, 600_000) }, passTime),
  ...command(1, { times: fc.integer({ min: 1, max: 4 }) }, crashRepeatedly),
  ...command(1, { waits: fc.subarray([...WAITS, TTL_MS]) }, failRepeatedly),
  ...command(6, { index, verb }, act),
  ...command(3, { index, replay: fc.boolean(), ending }, discardAndUndo),
  ...command(8, { replay: fc.boolean(), between, ending }, attempt),
  ...command(1, { verb }, actOnMatching),
  ...command(1, {}, feed),
  ...command(1, {}, retryWaiting),
  ...command(1, { paused: rarely }, setPaused),
];
