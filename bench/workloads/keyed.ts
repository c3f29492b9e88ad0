import assert from 'node:assert/strict';
import type { AnalyticsEvent } from '../generate-events.ts';
import type { Handler, Settings } from '../systems/connection.ts';
import { checkCounts, loadAndWork, perSecond, type Trial } from './trial.ts';

const ORDER_KEYS = 1000;

/** Jobs a second on a loaded queue with 1,000 order keys. The handler only checks the order. */
export async function measureOrdered(trial: Trial): Promise<number> {
  const latest = new Map<string, number>();
  let overtaken = 0;

  const rate = await drain(trial, 'order', ORDER_KEYS, async ({ user_id: key, properties }) => {
    if (properties.order_id <= (latest.get(key) ?? 0)) overtaken++;
    latest.set(key, properties.order_id);
  });
  assert.equal(overtaken, 0, 'Jobs ran out of order');
  return rate;
}

/** The drain, with its jobs divided evenly among `groups` groups. */
export function measureGrouped(trial: Trial, groups: number): Promise<number> {
  return drain(trial, 'groups', groups, async () => {});
}

/** The events, with `count` values of `user_id` in turn. */
function withUsers(events: AnalyticsEvent[], count: number): AnalyticsEvent[] {
  return events.map((event, index) => ({ ...event, user_id: (events[index % count] as AnalyticsEvent).user_id }));
}

async function drain(whole: Trial, byUser: Settings['byUser'], users: number, handle: Handler): Promise<number> {
  const trial = { ...whole, events: withUsers(whole.events, users) };
  const jobs = trial.events.length;
  let calls = 0;
  const handler: Handler = (event, attempt) => {
    calls++;
    return handle(event, attempt);
  };
  const elapsed = await loadAndWork(trial, { handler }, { byUser });
  await checkCounts(trial, { succeeded: jobs });
  assert.equal(calls, jobs);
  return perSecond(jobs, elapsed);
}
