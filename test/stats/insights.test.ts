import { once } from 'node:events';
import { expect, it } from 'vitest';
import { PermanentError } from '../../src/core/jobs/handler-signals.ts';
import type { Measures } from '../../src/core/stats/insights-view.ts';
import { renderMetrics } from '../../src/stats/metrics.ts';
import { idsOf, openInstance, range } from '../conformance/instance.ts';
import { addEntries } from '../conformance/situations.ts';
import { describeEachStore } from '../support/stores.ts';

interface Run {
  outcome: string;
  durationMs: number;
}

function expectMeasuresOf(runs: Run[], measures: Measures | undefined) {
  const failed = runs.filter(({ outcome }) => outcome === 'failed').length;
  const errorRate = runs.length === 0 ? null : failed / runs.length;
  expect(measures).toMatchObject({ attempts: runs.length, failed, succeeded: runs.length - failed, errorRate });
  const sorted = runs.map(({ durationMs }) => durationMs).sort((a, b) => a - b);
  expect(measures?.durationMs === null).toBe(runs.length === 0);
  for (const [name, shown] of Object.entries(measures?.durationMs ?? {})) {
    const exact = sorted[Math.ceil((sorted.length * Number(name.slice(1))) / 100) - 1];
    expect(Math.abs(shown - exact)).toBeLessThanOrEqual(0.1 * exact + 0.5);
  }
}

describeEachStore('Insights and metrics', (store) => {
  it("agree with a recount of the jobs' histories", async () => {
    const { reprise, dlq, clock } = await openInstance(store);
    const queues = ['mail', 'sms'].map((name) =>
      reprise.queue<number>(name, { retry: { delays: ['7m'] }, lease: '1h' }),
    );
    const ids: string[] = [];
    for (const queue of queues) {
      queue.work(
        async ({ payload: n, attempt, step }) => {
          await step('render', () => clock.skip(n * n));
          await step('send', () => {
            if (n % 5 === 0 || (n % 3 === 0 && attempt === 1)) throw new Error('Down');
          });
        },
        { concurrency: 1 },
      );
    }
    for (const round of range(3)) {
      ids.push(...idsOf(await queues[round % 2].addMany(range(10).map((n) => 10 * round + n))));
      await reprise.advance('25m');
    }
    const jobs = (await Promise.all(ids.map((id) => reprise.job(id)))).flatMap((job) => job ?? []);
    const attempts = jobs.flatMap(({ queue, history }) =>
      history.map((past) => ({ ...past, queue, endedAt: past.startedAt.getTime() + past.durationMs })),
    );

    for (const period of ['1h', '6h', '24h', '7d', '30d'] as const) {
      const { from, intervalMs, total, series } = await dlq.insights({ range: period });
      const within = (start: Date, ms: number) =>
        attempts.filter(({ endedAt }) => endedAt >= +start && endedAt < +start + ms);
      expectMeasuresOf(within(from, Infinity), total);
      for (const point of series) expectMeasuresOf(within(point.at, intervalMs), point);
    }
    const insights = await dlq.insights();
    expect(insights.total).toMatchObject({ firstFailures: 14, recovered: 8, deadLetters: 6, recoveryRate: 8 / 14 });
    expect([insights.queues.map(({ queue }) => queue), insights.steps.length]).toEqual([['mail', 'sms'], 4]);
    const ofQueue = (name: string) => attempts.filter(({ queue }) => queue === name);
    for (const measures of insights.queues) expectMeasuresOf(ofQueue(measures.queue), measures);
    for (const { queue, step, ...measures } of insights.steps) {
      expectMeasuresOf(
        ofQueue(queue).flatMap(({ steps }) => steps.filter(({ name }) => name === step)),
        measures,
      );
      expect((await dlq.insights({ queue, step })).total).toEqual(measures);
    }
  });

  it('blame a timeout on the step that was running, though it returns and the next one throws', async () => {
    const { reprise, dlq } = await openInstance(store);
    const queue = reprise.queue('mail', { timeout: '20ms', retry: { maxRetries: 0 } });
    queue.work(async ({ step, signal }) => {
      await step('render', () => signal.aborted || once(signal, 'abort'));
      await step('send', () => signal.throwIfAborted());
    });
    await queue.addMany(range(6));
    await reprise.drain();
    expect((await dlq.insights()).steps).toMatchObject([
      { step: 'render', attempts: 6, failed: 6 },
      { step: 'send', attempts: 6, failed: 0 },
    ]);
    expect((await dlq.search({ step: 'render' })).total).toBe(6);
  });

  it('keep numbered steps apart, gather those with ids, and name each so that a search finds its entries', async () => {
    const { reprise, dlq } = await openInstance(store);
    const queue = reprise.queue<string>('mail');
    queue.work(({ step, payload }) => step(payload, () => Promise.reject(new PermanentError('Down'))));
    await queue.addMany(['step-1', 'step-3', 'step-3', 'charge-10442', 'charge-10443', 'charge-77']);
    await reprise.drain();
    const { steps } = await dlq.insights();
    expect(steps.map(({ step }) => step)).toEqual(['charge-<n>', 'step-3', 'step-1']);
    for (const { step, failed } of steps) expect((await dlq.search({ step })).total).toBe(failed);
  });

  it('count a job once in the recovery rate, by its latest outcome', async () => {
    const { reprise, dlq } = await openInstance(store);
    const queue = reprise.queue('mail', { retry: { maxRetries: 0 } });
    let down = true;
    queue.work(() => down && Promise.reject(new Error('Down')));
    const totalAfter = async (work: Promise<unknown>, period: '1h' | '6h' = '6h') => {
      await work;
      await reprise.advance('5m');
      return (await dlq.insights({ range: period })).total;
    };
    const ids = idsOf(await queue.addMany(range(4)));
    await reprise.drain();
    expect(await totalAfter(dlq.replayMany(ids))).toMatchObject({ deadLetters: 8, unrecovered: 4, recoveryRate: 0 });
    down = false;
    expect(await totalAfter(dlq.replay(ids[0]))).toMatchObject({ unrecovered: 3, recoveryRate: 0.25 });

    // Resolving older dead letters does not hide a new one.
    await reprise.advance('2h');
    const { id } = await queue.addFailed(1, { message: 'Down' });
    const lastHour = await totalAfter(
      dlq.replayMatching({ filter: { to: new Date(reprise.clock.now() - 1) }, confirmCount: 3 }),
      '1h',
    );
    expect(lastHour).toMatchObject({ recovered: 3, unrecovered: 1, recoveryRate: 0.75 });
    expect(await totalAfter(dlq.replay(id))).toMatchObject({ recovered: 5, unrecovered: 0, recoveryRate: 1 });
  });

  it('count each batch once when several processes read at the same time', async () => {
    const instance = await openInstance(store);
    const readers = [instance, await instance.another(), await instance.another()];
    for (const round of range(3)) {
      await Promise.all(readers.map((reader) => addEntries(reader, 'mail', 2)));
      const seen = await Promise.all(readers.map(({ dlq }) => dlq.insights()));
      expect(seen.map(({ total }) => total.failed)).toEqual(readers.map(() => 6 * (round + 1)));
    }
  });

  it('bound the steps of a queue whose step names come from its data', async () => {
    const { reprise, dlq } = await openInstance(store);
    for (const round of range(3)) {
      const errors = range(60).map((n) => ({ message: 'Down', step: `${'abc'[round]}${'x'.repeat(n)}` }));
      await Promise.all(errors.map((error) => reprise.queue('mail').addFailed(1, error)));
      await reprise.drain();
    }
    expect((await dlq.insights()).steps[0]).toMatchObject({ step: '(other steps)', failed: 80 });
  });

  it('show a schedule as suspended until it is resumed', async () => {
    const { reprise, engine } = await openInstance(store);
    reprise.queue('mail').work(() => Promise.reject(new Error('Down')));
    await reprise.schedule('digest', { queue: 'mail', cron: '@hourly', retries: 0, suspendAfter: 1 });
    await reprise.schedule('rested', { queue: 'mail', cron: '@hourly' });
    await reprise.schedules.pause('rested');
    const samples = async () => (await renderMetrics(engine)).text.match(/(?<=^reprise_schedule_suspended).*/gm);
    await reprise.advance('1h');
    expect(await samples()).toEqual(['{queue="mail",schedule="digest"} 1', '{queue="mail",schedule="rested"} 0']);
    await reprise.schedules.resume('digest');
    expect(await samples()).toContain('{queue="mail",schedule="digest"} 0');
  });

  it("are well-formed for Prometheus, whatever a queue's name", async () => {
    const { reprise, dlq, clock, engine } = await openInstance(store);
    const name = 'a/b "é" \\n {x="1"},';
    const queue = reprise.queue<number>(name, { retry: { maxRetries: 0 }, breaker: true });
    queue.work(({ payload }) => (payload === 0 ? Promise.reject(new Error('Down')) : clock.skip(payload)), {
      concurrency: 1,
    });
    for (const ms of [0, 4, 5]) {
      await queue.add(ms);
      await reprise.drain();
    }
    await dlq.pauseQueue(name);
    await queue.add(1);
    clock.skip('5s');

    const { text, contentType } = await renderMetrics(engine);
    const samples: Record<string, number> = {};
    for (const line of text.split('\n').filter((line) => !/^(?:# (?:HELP|TYPE) \w+ .+)?$/.test(line))) {
      const [, metric, label, others, value] =
        /^reprise_(\w+)\{queue=("(?:[^"\\]|\\[\\"n])*")((?:,\w+="[^"]*")*)\} (\S+)$/.exec(line) ?? [];
      expect(JSON.parse(label ?? 'null'), line).toBe(name);
      expect(samples).not.toHaveProperty([metric + others]);
      samples[metric + others] = Number(value);
    }
    expect(contentType).toMatch(/^text\/plain; version=0\.0\.4/);
    expect(samples).toMatchObject({
      'jobs,status="queued"': 1,
      'jobs,status="pending"': 1,
      oldest_due_age_seconds: 5,
      held_jobs: 1,
      queue_paused: 1,
      breaker_open: 0,
      'attempts_total,outcome="succeeded"': 2,
      'attempts_total,outcome="failed"': 1,
      dead_letters_total: 1,
      'attempt_duration_seconds_bucket,le="0.001"': 1,
      'attempt_duration_seconds_bucket,le="0.004"': 2,
      'attempt_duration_seconds_bucket,le="+Inf"': 3,
      attempt_duration_seconds_sum: 0.009,
      attempt_duration_seconds_count: 3,
    });
    await reprise.advance('40d');
    expect((await renderMetrics(engine)).text).toMatch(/outcome="succeeded"\} 2$/m);
  });
});
