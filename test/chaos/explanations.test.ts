import { describe, expect, it } from 'vitest';
import { Explanations } from '../../chaos/check/explanations.ts';
import { explainRepeats, judgeStatus } from '../../chaos/check/job-rules.ts';

const AT = 100_000;
const identity = { id: 7, queue: 'plain', event: 'event-1' };
const now = { from: AT, until: AT };
const kill = { kind: 'kill worker', target: 'worker-1#1', stoppedAll: false, ...now };

/** A job whose deliveries, all by one worker at one moment, got these answers and are recorded with these outcomes. */
function jobCase(answers, outcomes, { faults = [], actions = [], lags = [], entry = 'resolved', reason = null } = {}) {
  return {
    identity,
    job: { ...identity, live: null, successes: 0, entry, reason, outcomes },
    deliveries: answers.map((status, index) => ({ attempt: index + 1, worker: 'worker-1#1', status, ...now })),
    explanations: new Explanations(faults, actions, lags),
  };
}

describe('a delivery after a success', () => {
  it.each([
    ['a fault on that process', kill, 'lease_lost', 'kill worker'],
    ['a fault that stopped all', { ...kill, target: 'database', stoppedAll: true }, 'lease_lost', 'kill worker'],
    ['a fault on another worker', { ...kill, target: 'worker-2#1' }, 'lease_lost', undefined],
    ['the death of its successor', { ...kill, target: 'worker-1#2' }, 'lease_lost', undefined],
    ['an earlier fault', { ...kill, kind: 'freeze worker', from: 0, until: AT - 2001 }, 'lease_lost', undefined],
    ['its death before the receiver read it', { ...kill, from: 0, until: 0 }, 'lease_lost', 'kill worker'],
    ['a later fault', { ...kill, from: AT + 2001, until: AT + 9000 }, 'lease_lost', undefined],
    ['a fault, when the success was recorded', kill, 'succeeded', undefined],
  ])('with %s', (_, fault, outcome, cause) => {
    expect(explainRepeats(jobCase([200, 200], [outcome, 'succeeded'], { faults: [fault] }))).toEqual([cause]);
  });
});

describe('a delivery after a permanent failure', () => {
  it.each([
    ['a replay of that job', { ids: [7] }, 'replay'],
    ['a replay whose filter covers it', { filter: { queue: 'plain', event: 'event-1' } }, 'replay'],
    ['a replay of another job', { ids: [8] }, undefined],
    ['a replay with another filter', { filter: { queue: 'plain', event: 'event-2' } }, undefined],
    ['a replay long before', { ids: [7], from: 0, until: 0 }, undefined],
  ])('with %s', (_, action, cause) => {
    const actions = [{ verb: 'replay', ...now, ...action }];
    expect(explainRepeats(jobCase([410, 200], ['failed', 'succeeded'], { actions }))).toEqual([cause]);
  });
});

it('does not count time in which the run itself lagged', () => {
  const faults = [{ ...kill, from: AT + 3000, until: AT + 3000 }];
  const withLag = (from, until) =>
    explainRepeats(jobCase([200, 200], ['lease_lost', 'succeeded'], { faults, lags: [{ from, until }] }));
  expect(withLag(AT + 1000, AT + 2000)).toEqual(['kill worker']);
  expect(withLag(AT + 1000, AT + 1999)).toEqual([undefined]);
  expect(withLag(0, AT)).toEqual([undefined]);
});

it('allows the retries of the policy and no more', () => {
  expect(explainRepeats(jobCase(Array(4).fill(500), Array(4).fill('failed')))).toEqual([]);
  expect(explainRepeats(jobCase(Array(5).fill(500), Array(5).fill('failed')))).toEqual([undefined]);
});

it.each([
  [[], ['succeeded'], {}, 'succeeded without reaching the receiver'],
  [[503], ['succeeded'], {}, 'succeeded on an answer of 503'],
  [[503, 200], ['failed'], {}, 'has an attempt missing from its history'],
  [[200], ['lease_lost'], { entry: 'pending' }, 'is pending, though the receiver accepted it'],
  [[503], ['failed'], { entry: 'pending', reason: 'exhausted' }, 'is pending (exhausted) with no cause'],
  [[410], ['failed'], { entry: 'discarded' }, 'is discarded, though no operator asked'],
  [[410], ['failed'], { entry: 'pending', reason: 'permanent' }, undefined],
])('judges answers %j recorded as %j in %j', (answers, outcomes, state, verdict) => {
  expect(judgeStatus(jobCase(answers, outcomes, state))).toBe(verdict);
});
