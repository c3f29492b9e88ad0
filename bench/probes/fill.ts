import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import Database from 'better-sqlite3';
import pg from 'pg';
import { type Job, PermanentError, type Reprise, RetryAfter } from 'reprise-queue';
import { Counter } from '../counter.ts';
import { generateEvent } from '../generate-events.ts';
import { QUEUE } from '../systems/connection.ts';
import { open } from './open.ts';

type Fate = 'permanent' | 'exhausted' | 'waiting' | 'resolved' | 'discarded';

// The lengths of these lists have no common factor, so that every combination of their values occurs.
const FATES = Object.entries({ permanent: 7, exhausted: 2, waiting: 9, resolved: 1, discarded: 1 }).flatMap(
  ([fate, share]) => new Array<Fate>(share).fill(fate as Fate),
);
const NAMES = ['Order Completed', 'Product Viewed', 'Product Added', 'Signed Up', 'Signed In', 'Searched', 'Refunded'];
const ERRORS = [
  (order: number) => `Order ${order} was not found`,
  () => 'The upstream service is unavailable',
  () => 'connect ECONNREFUSED',
];
const TYPES = ['page', 'identify', ...new Array<'track'>(9).fill('track')] as const;

/** Blocks of jobs go to these queues in rotation. Jobs for the names in `PIPELINES` are sent through a pipeline. */
const QUEUE_ROTATION = [
  QUEUE,
  'orders',
  QUEUE,
  'shop',
  'mail',
  QUEUE,
  'ads',
  'crm',
  QUEUE,
  'app',
  'orders',
  'search',
  QUEUE,
];
const PIPELINES = ['shop', 'app'];
const DISCARDED_NAME = 'Test Event';
const REPLAYING = 60;

/**
 * Adds and runs failing jobs until the DLQ has `entries` entries, with varied queues, statuses, causes, events and
 * pipelines.
 */
export async function fill(database: string, entries: number): Promise<void> {
  await using reprise = await open(database);
  const { dlq } = reprise;
  if ((await dlq.stats()).total === 0) {
    // No worker serves this queue, so its entries stay `replaying`.
    const retired = reprise.queue('retired', { retry: { maxRetries: 0 } });
    const failing = Array.from({ length: REPLAYING }, (_, order) => retired.addFailed({ order }, new Error('Gone')));
    await dlq.replayMany((await Promise.all(failing)).map(({ id }) => id));
  }
  const missing = entries - (await dlq.stats()).total;
  await fail(reprise, missing, (index) => pick(FATES, index));

  const filter = { eventName: DISCARDED_NAME };
  let { matched: remaining } = await dlq.discardMatching({ filter, dryRun: true });
  while (remaining > 0) ({ remaining } = await dlq.discardMatching({ filter, confirmCount: remaining }));
  assert.equal((await dlq.stats()).total, entries);
  await settle(database);
}

/** Adds entries until there are `each` dead letters, and `each` retries that are a day away. */
export async function topUp(database: string, each: number): Promise<void> {
  await using reprise = await open(database);
  const { total, pending, retrying } = await reprise.dlq.stats();
  await fail(reprise, 2 * each - pending - retrying, (index) =>
    index - total < each - pending ? 'permanent' : 'waiting',
  );
  const after = await reprise.dlq.stats();
  assert.deepEqual([after.pending, after.retrying], [each, each]);
  await settle(database);
}

/** Lets the open instance merge the search index's old segments, and does what autovacuum would within a minute. */
async function settle(database: string): Promise<void> {
  const pool = database.startsWith('postgres://') ? new pg.Pool({ connectionString: database }) : null;
  const file = pool ? null : new Database(database, { readonly: true });
  const groupAt = (end: string) =>
    `(select ${end}(segment) / 16 from ${pool ? 'reprise.' : ''}reprise_search_hashes where segment >= 0)`;
  const unmerged = `select 1 where ${groupAt('min')} < ${groupAt('max')}`;
  while (pool ? (await pool.query(unmerged)).rowCount : file?.prepare(unmerged).get()) await sleep(1000);
  file?.close();
  // Run this explicitly, because autovacuum would collect statistics only for the larger database.
  await pool?.query('vacuum analyze').finally(() => pool.end());
}

async function fail(reprise: Reprise, count: number, fateOf: (index: number) => Fate): Promise<void> {
  const settled = new Counter();
  for (const outcome of ['pending', 'resolved'] as const) reprise.on(outcome, () => settled.add());
  reprise.on('retrying', ({ error }) => error?.startsWith('Later') && settled.add());
  const senders = new Map([...new Set(QUEUE_ROTATION)].map((name) => [name, declare(reprise, name)]));

  const { total: first } = await reprise.dlq.stats();
  const blockSize = Math.min(1000, Math.ceil(count / QUEUE_ROTATION.length));
  for (let block = 0, sent = 0; sent < count; block++, sent += blockSize) {
    const indexes = Array.from({ length: Math.min(blockSize, count - sent) }, (_, place) => first + sent + place);
    await senders.get(pick(QUEUE_ROTATION, block))?.(indexes.map((index) => variedEvent(index, fateOf(index))));
    await settled.reached(sent - 20 * blockSize);
  }
  await settled.reached(count);
}

type VariedEvent = ReturnType<typeof variedEvent>;

function variedEvent(index: number, fate: Fate) {
  const event = fate === 'discarded' ? DISCARDED_NAME : pick(NAMES, index);
  return { ...generateEvent(index), type: pick(TYPES, index), event, fate };
}

function declare(reprise: Reprise, name: string): (events: VariedEvent[]) => Promise<unknown> {
  const queue = reprise.queue<VariedEvent>(name, { retry: { delays: [0] }, vendor: name === 'ads' ? 'meta' : 'own' });
  queue.work(name === 'orders' ? (job) => job.step('charge', () => meetFate(job)) : meetFate);
  if (!PIPELINES.includes(name)) return (events) => queue.addMany(events);
  const pipeline = reprise.pipeline(name, { destinations: [name] });
  return (events) => pipeline.sendMany(events);
}

function meetFate({ payload: { fate, properties }, attempt }: Job<VariedEvent>): void {
  const message = pick(ERRORS, properties.order_id)(properties.order_id);
  if (fate === 'waiting') throw new RetryAfter('1d', { message: `Later: ${message}` });
  if (fate === 'permanent' || fate === 'discarded') throw new PermanentError(message);
  if (fate === 'exhausted' || attempt === 1) throw new Error(message);
}

function pick<Item>(list: readonly Item[], index: number): Item {
  return list[index % list.length] as Item;
}
