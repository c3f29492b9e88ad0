import { describe, expect, it } from 'vitest';
import { Explanations } from '../../chaos/check/explanations.ts';
import { KeyedRules } from '../../chaos/check/keyed-rules.ts';
import { PARKING_QUEUE } from '../../chaos/keyed-queues.ts';

const AT = 100_000;

/** Judges one request at each of these times, in a queue that allows a group one every 1,500 ms. */
function judge(times, { tenantOf = (_id) => 'acme', lags = [], faults = [] } = {}) {
  const rules = new KeyedRules(lags);
  for (const [index, time] of times.entries()) {
    const identity = { id: index + 1, queue: PARKING_QUEUE, event: `event-${index}` };
    const request = {
      id: identity.id,
      attempt: 1,
      worker: 'worker-1#1',
      status: 200,
      from: AT + time,
      until: AT + time,
    };
    const job = { ...identity, outcomes: ['succeeded'] };
    const explanations = new Explanations(faults, [], lags);
    rules.add({ identity, job, deliveries: [request], explanations }, { tenant: tenantOf(identity.id) });
  }
  return [...rules.judgeLimits()];
}

const early = (id, ms) => `${PARKING_QUEUE}: the group acme got job ${id} ${ms} ms before its rate limit allowed`;

// A run on a busy machine lags, and a lag excuses an early request, so this rule is tested on made-up times.
describe("the checker's rule for a group's rate limit", () => {
  it('accepts requests that keep the interval, or that one slow request brought closer', () => {
    expect(judge([0, 1500, 3000, 9000])).toEqual([]);
    expect(judge([700, 1500, 3000])).toEqual([]);
  });

  it('catches each request of a burst', () => {
    expect(judge([0, 10, 30])).toEqual([early(2, 1490), early(3, 1480)]);
  });

  it('catches a rate that is steadily a little too high', () => {
    expect(judge([0, 1200, 2400, 3600])).toEqual([early(4, 900)]);
  });

  it('gives each group its own limit', () => {
    expect(judge([0, 10, 30], { tenantOf: (id) => `tenant-${id}` })).toEqual([]);
  });

  it('excuses a request by the length of a lag, and no more', () => {
    expect(judge([0, 10], { lags: [{ from: AT - 800, until: AT }] })).toEqual([]);
    expect(judge([0, 10], { lags: [{ from: AT - 700, until: AT }] })).toEqual([early(2, 1490)]);
  });

  it('excuses a request during a fault of its own process only', () => {
    const freeze = { kind: 'freeze worker', target: 'worker-1#1', stoppedAll: false, from: AT - 5000, until: AT };
    expect(judge([0, 10], { faults: [freeze] })).toEqual([]);
    expect(judge([0, 10], { faults: [{ ...freeze, target: 'worker-2#1' }] })).toEqual([early(2, 1490)]);
  });
});
