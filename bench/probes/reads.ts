import assert from 'node:assert/strict';
import type { Search } from 'reprise-queue';
import { generateEvent } from '../generate-events.ts';
import { QUEUE } from '../systems/connection.ts';
import { medianOf, type Timings, time } from '../time.ts';
import { open } from './open.ts';

const FLAT_RUNS = 15;
const FILTERED_RUNS = 3;

type Reads = Record<string, (run: number) => Promise<unknown>>;

/** Times the reads whose cost should not grow with the entries that `fill` made, and the filters whose cost may. */
export async function timeReads(database: string): Promise<Record<'flat' | 'filtered', Timings>> {
  await using reprise = await open(database);
  const { dlq } = reprise;
  const { total, pending } = await dlq.stats();
  const [middle] = (await dlq.search({ offset: Math.floor(pending / 2), limit: 1 })).events;
  const [discard] = (await dlq.audit({ action: 'discard_matching', limit: 1 })).items;
  assert(middle?.causeId && discard);
  const { lastFailedAt: halfway, causeId } = middle;

  const finding = (search: Search) => async () => assert((await dlq.search(search)).total > 0, JSON.stringify(search));
  const missing = (search: Search) => async () => assert.equal((await dlq.search(search)).total, 0);
  const statuses = ['pending', 'retrying', 'replaying', 'resolved', 'discarded', 'all'];
  const flat: Reads = {
    q: (run) =>
      finding({ status: 'all', q: generateEvent(total - 1 - run * Math.floor(total / (2 * FLAT_RUNS))).message_id })(),
    'q, no match': missing({ status: 'all', q: 'unknown' }),
    stats: () => dlq.stats(),
    causes: () => dlq.causes(),
    insights: () => dlq.insights(),
    ...Object.fromEntries(statuses.map((status) => [`first page, ${status}`, finding({ status })])),
    'first page, waiting to retry': finding({ status: 'retrying', running: false }),
    'first page, retrying now': missing({ status: 'retrying,replaying', running: true }),
  };
  const filtered: Reads = {
    'filter: queue': finding({ queue: 'mail' }),
    'filter: a small, old queue': finding({ status: 'all', queue: 'retired' }),
    'filter: vendor': finding({ vendor: 'meta' }),
    'filter: pipeline_id': finding({ pipelineId: 'shop' }),
    'filter: event_name': finding({ eventName: 'Refunded' }),
    'filter: event_name, no match in any status': missing({ status: 'all', eventName: 'Unknown' }),
    'filter: error_code, few matches in any status': finding({
      status: 'all',
      queue: 'retired',
      errorCode: 'delivery_failed',
    }),
    'filter: event_type': finding({ eventType: 'page' }),
    'filter: error_code': finding({ errorCode: 'permanent' }),
    'filter: reason': finding({ reason: 'exhausted' }),
    'filter: step': finding({ step: 'charge' }),
    'filter: cause_id': finding({ causeId }),
    'filter: replay_id, no match': missing({ replayId: 'replay_0' }),
    'filter: audit_id': finding({ status: 'discarded', auditId: discard.id }),
    'filter: from': finding({ from: halfway }),
    'filter: to': finding({ to: halfway }),
    'filter: from, by first_failed_at, any status': finding({
      status: 'all',
      from: halfway,
      timeField: 'first_failed_at',
    }),
    'filter: queue, event_name and reason': finding({ queue: QUEUE, eventName: 'Refunded', reason: 'permanent' }),
    'filter: offset of half the dead letters': finding({ offset: Math.floor(pending / 2) }),
    'jobs of a queue, first page': () => dlq.jobs({ queue: 'mail' }),
    'jobs that are queued, first page': () => dlq.jobs({ status: 'queued' }),
  };
  return { flat: await timeEach(flat, FLAT_RUNS), filtered: await timeEach(filtered, FILTERED_RUNS) };
}

async function timeEach(reads: Reads, runs: number): Promise<Timings> {
  const timings: Timings = {};
  for (const [name, read] of Object.entries(reads))
    timings[name] = await medianOf(runs, (run) => time(() => read(run)));
  return timings;
}
