import assert from 'node:assert/strict';
import { callTogether } from '../call-together.ts';
import { generateEvents } from '../generate-events.ts';
import { countSuccesses, open } from '../probes/open.ts';
import { QUEUE } from '../systems/connection.ts';
import { type Timings, time } from '../time.ts';

/** Takes the same entries, no more than one request's 50,000, through each bulk action. */
export async function timeActions(database: string, count: number): Promise<Timings> {
  await using reprise = await open(database);
  const { dlq } = reprise;
  const queue = reprise.queue(QUEUE);
  const ids: string[] = [];
  const timings: Timings = {};
  const step = async (
    name: string,
    action: () => Promise<unknown>,
    status: 'retrying' | 'pending' | 'discarded' | 'resolved',
    expected = count,
  ) => {
    timings[name] = await time(action);
    assert.equal((await dlq.stats())[status], expected, name);
  };
  const all = (status: string) => ({ filter: { queue: QUEUE, status }, confirmCount: count });
  const byIds = (action: (some: string[]) => Promise<unknown>) => async () => {
    for (let first = 0; first < count; first += 200) await action(ids.slice(first, first + 200));
  };

  const events = generateEvents(count);
  const error = new Error('The upstream service is unavailable');
  await step(
    'addFailed',
    () => callTogether(events, async (event) => ids.push((await queue.addFailed(event, error)).id)),
    'retrying',
  );
  await step('retryWaiting, once', () => dlq.retryWaiting(), 'retrying');
  await step('discardMatching', () => dlq.discardMatching(all('retrying')), 'discarded');
  await step('restoreMatching', () => dlq.restoreMatching(all('discarded')), 'pending');
  await step(
    'discardMany, 200 a call',
    byIds((some) => dlq.discardMany(some)),
    'discarded',
  );
  await step(
    'restoreMany, 200 a call',
    byIds((some) => dlq.restoreMany(some)),
    'pending',
  );
  await step('replayMatching', () => dlq.replayMatching(all('pending')), 'retrying');
  const [replay] = (await dlq.replays()).items;
  await step('cancelReplay', () => dlq.cancelReplay(replay?.id ?? ''), 'pending');
  await step(
    'replayMany, 200 a call',
    byIds((some) => dlq.replayMany(some)),
    'pending',
    0,
  );
  const successes = countSuccesses(reprise);
  queue.work(() => {});
  await step('working off those replays', () => successes.reached(count), 'resolved');
  await step('removeMatching', () => dlq.removeMatching(all('resolved')), 'resolved', 0);
  return timings;
}
