import { describe, expect, it } from 'vitest';
import { Explanations } from '../../chaos/check/explanations.ts';
import { FanOuts } from '../../chaos/check/fan-outs.ts';
import { explainRepeats, judgeStatus } from '../../chaos/check/job-rules.ts';
import { judgeNotices } from '../../chaos/check/notice-rules.ts';
import { findOverlaps, judgeOrigins } from '../../chaos/check/schedule-rules.ts';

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

describe('two runs of a schedule', () => {
  const runAt = (id, from, outcome, faults) => {
    const run = jobCase([200], [outcome], { faults });
    return { ...run, deliveries: [{ ...run.deliveries[0], id, from, until: from + 100 }] };
  };

  it.each([
    ['one after the other', 100, 'succeeded', [], []],
    ['at once', 99, 'succeeded', [], [undefined]],
    ['at once, when a fault took the lease of one', 99, 'lease_lost', [kill], ['kill worker']],
    ['at once, with a lost lease and no fault', 99, 'lease_lost', [], [undefined]],
    ['at once, with a fault and no lost lease', 99, 'succeeded', [kill], [undefined]],
  ])('%s', (_, laterBy, outcome, faults, causes) => {
    const runs = [runAt(8, AT + laterBy, 'succeeded', faults), runAt(7, AT, outcome, faults)];
    expect([...findOverlaps(runs)].map(({ cause }) => cause)).toEqual(causes);
  });
});

describe('the origin of a run', () => {
  const runs = [{ job: { id: 7, createdAt: AT } }];
  const line = { number: 1, jobId: 7, startedBy: 'manual', dueAt: AT + 1 };

  it.each([
    [[line], [{ id: 7 }], []],
    [[line], [{}], []],
    [[line], [], ['Job 7 was run by hand, though no operator asked']],
    [[line], [{ id: 7 }, { id: 8 }], ['Job 8 was acknowledged and is lost']],
    [[{ ...line, startedBy: 'tick' }], [], [`Job 7 is of a tick at ${AT + 1}, when its cron has none`]],
  ])('with the history %j and the requests %j', (lines, requests, problems) => {
    expect([...judgeOrigins({ runs, lines, requests })]).toEqual(problems);
  });

  it('is not asked of a run that the history has dropped', () => {
    const all = [{ job: { id: 6, createdAt: 0 } }, ...runs, { job: { id: 8, createdAt: 2 * AT } }];
    expect([...judgeOrigins({ runs: all, lines: [{ ...line, number: 2 }], requests: [{ id: 7 }] })]).toEqual([
      'Job 8 comes from no tick and no request',
    ]);
  });
});

describe('the notification of a run', () => {
  const notice = { id: 9, outcomes: ['succeeded'], payload: '{"event":"run_failed","jobId":"job_7"}' };
  const message = { event: 'run_failed', jobs: [7], more: 0, status: 200 };
  const unheard = 'The failure of run 7 never reached the channel';

  it.each([
    ['that a replay mended', 410, message, []],
    ['that a message only counts', 410, { ...message, jobs: [], more: 1 }, []],
    ['whose message was refused', 410, { ...message, status: 503 }, [unheard]],
    ['that a retry mended', 503, message, ['Run 7 did not fail, and has 1 notifications']],
  ])('%s', (_, status, told, problems) => {
    expect([...judgeNotices([jobCase([status, 200], ['failed', 'succeeded'])], [notice], [told])]).toEqual(problems);
  });
});

it.each([
  [[], []],
  [['plain', 'small'], []],
  [['plain'], ['Call 0 is stored in part, and its event 0 has no job in small']],
])('judges an event that was not acknowledged, with jobs in %j', (queues, problems) => {
  const fanOuts = new FanOuts([{ call: 0, events: [{ digest: 0, queues: ['plain', 'small'] }] }], []);
  for (const queue of queues) fanOuts.judge({ job: { queue, payload: '' }, deliveries: [] }, { call: 0, item: 0 });
  expect([...fanOuts.missing()]).toEqual(problems);
});
