import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { RawJson } from '../../src/index.ts';
import { claimAbandoned } from '../../src/store/queries/jobs/leases.ts';
import { range, START } from '../conformance/instance.ts';
import { SENDERS } from '../inbound/senders.ts';
import { describeEachAddressableStore } from '../support/stores.ts';
import { OK, openPullQueue, payloadsOf, pullWorker, refusedAs } from './pull-worker.ts';

const BROKE = { error: { message: 'It broke' } };

describeEachAddressableStore('A pull queue', (store) => {
  describe.each(['here', 'there'] as const)('that is settled %s', (side) => {
    it('gives exact payloads, and records results and logs once', async () => {
      const pull = await openPullQueue(store);
      const { id } = await pull.queue.add(new RawJson('{"big":9007199254740993, "price":1.10}'));
      const { text, json } = await pull.here.post('/v1/queues/work/claim');
      expect(text).toContain('"payload":{"big":9007199254740993, "price":1.10}');
      expect(json.jobs).toMatchObject([
        { id, attempt: 1, group: null, lease_ms: 30_000, lease_until: new Date(START + 30_000).toISOString() },
      ]);
      expect(await pull.there.claim()).toEqual([]);
      pull.clock.skip(250);
      const [job] = json.jobs;
      expect(await pull[side].end([job, job], { result: { page_Count: 3 }, logs: ['Done'] })).toEqual([OK, OK]);
      for (const server of [pull.here, pull.there]) expect(await server.end([job], BROKE)).toEqual([OK]);
      expect(await pull[side].renew(job)).toEqual([refusedAs('already_settled')]);
      expect(await pull.reprise.job(id)).toMatchObject({
        status: 'succeeded',
        result: { page_Count: 3 },
        history: [{ outcome: 'succeeded', durationMs: 250, logs: [{ message: 'Done' }] }],
      });
    });

    it('retries, waits as asked, snoozes, and makes dead letters that can be found and replayed', async () => {
      const pull = await openPullQueue(store, { retry: { delays: ['1m', '1m'] } });
      const { id } = await pull.queue.add({ message_id: 'm-1' });
      const next = async (afterMs: number) => {
        pull.clock.skip(afterMs - 1);
        expect(await pull.here.claim()).toEqual([]);
        pull.clock.skip(1);
        return pull.here.claim();
      };
      const first = await pull.here.claim();
      await pull[side].end(first, BROKE);
      await pull[side].end(await next(60_000), { error: { message: 'Later', retry_after: '5s' } });
      const snoozed = await next(5000);
      await pull[side].end(snoozed, { snooze: '1h', state: { pageNumber: 2 } });
      const last = await next(3_600_000);
      expect(last).toMatchObject([{ attempt: 3, state: { pageNumber: 2 }, delivery_id: first[0].delivery_id }]);
      expect(await pull[side].end(snoozed, { snooze: '1h' })).toEqual([OK]);
      await pull[side].end(last, { error: { message: 'No', code: 503, step: 'send', stack: 'at send()' } });
      expect((await pull.dlq.search({ q: 'm-1' })).events).toMatchObject([
        { id, status: 'pending', reason: 'exhausted', attempts: 3, errorDetail: '503' },
      ]);
      await pull.dlq.replay(id);
      await pull[side].end(await pull.here.claim());
      expect(await pull.reprise.job(id)).toMatchObject({ status: 'resolved', attempts: 4 });
    });

    it('refuses a lapsed receipt before, during and after recovery, and uses a retry', async () => {
      const pull = await openPullQueue(store);
      const { id } = await pull.queue.add(1);
      const jobs = await pull.here.claim();
      const expectRefusal = async () =>
        expect([await pull[side].renew(...jobs), await pull[side].end(jobs)]).toEqual([
          [refusedAs('lease_lapsed')],
          [refusedAs('lease_lapsed')],
        ]);
      pull.clock.skip(30_000);
      await expectRefusal();
      await claimAbandoned(pull.engine.runtime.store, 1000, new Set());
      await expectRefusal();
      await pull.other.reprise.advance('1s');
      pull.clock.skip(60_000);
      expect(await pull.here.claim()).toMatchObject([{ id, attempt: 2 }]);
      await expectRefusal();
      pull.clock.skip(30_000);
      await pull.reprise.drain();
      expect(await pull.reprise.job(id)).toMatchObject({
        status: 'pending',
        history: [{ outcome: 'failed' }, { outcome: 'failed', errorDetail: 'LEASE_LAPSED' }],
      });
    });

    it("renews one job of a claim, up to the queue's timeout, and tells of a discard", async () => {
      const pull = await openPullQueue(store, { timeout: '1m' });
      await pull.queue.addMany(['slow', 'forgotten', 'discarded', 'late']);
      const [slow, forgotten, discarded, late] = await pull.here.claim();
      await pull.dlq.discard(discarded.id);
      pull.clock.skip(20_000);
      expect(await pull[side].renew(slow, discarded, late)).toMatchObject(
        [false, true, false].map((is) => ({ ok: true, lease_ms: 30_000, discarded: is })),
      );
      await pull[side].end([discarded], BROKE);
      pull.clock.skip(20_000);
      expect(await pull[side].renew(slow, forgotten)).toMatchObject([{ lease_ms: 20_000 }, refusedAs('lease_lapsed')]);
      expect(await pull[side].end([late])).toEqual([OK]);
      pull.clock.skip(20_000);
      await pull.reprise.drain();
      expect(await Promise.all([slow, forgotten, discarded, late].map(({ id }) => pull.reprise.job(id)))).toMatchObject(
        [
          { status: 'retrying', history: [{ errorCode: 'timeout', error: 'Timed out after 1m' }] },
          { status: 'retrying', history: [{ errorDetail: 'LEASE_LAPSED' }] },
          { status: 'discarded' },
          { status: 'succeeded' },
        ],
      );
    });

    it.each([false, true])('opens, probes and closes a breaker (groups: %s)', async (groups) => {
      const pull = await openPullQueue(store, { groups, breaker: true, retry: { delays: [0, 0] } });
      const down = { error: { message: 'Down', code: 503 } };
      const step = async (ms: number) => {
        await pull.engine.parts.services.inFlight.idle(10_000);
        await pull.other.engine.parts.services.inFlight.idle(10_000);
        pull.clock.skip(ms);
        return pull.here.claim();
      };
      await pull.queue.addMany(range(10));
      await pull[side].end(await pull.here.claim(), down);
      expect(await step(0)).toEqual([]);
      for (const _ of range(25)) {
        const probes = await step(60_000);
        expect(probes).toHaveLength(1);
        await pull[side].end(probes, down);
      }
      expect(await pull.dlq.stats()).toMatchObject({ retrying: 10, pending: 0 });
      await pull[side].end(await step(60_000));
      expect(await step(10_000)).toHaveLength(9);
    });
  });

  it('honours no receipt that was changed, or is from another queue', async () => {
    const { reprise, queue, here } = await openPullQueue(store);
    reprise.queue('other', { pull: true });
    await queue.add(1);
    const [job] = await here.claim();
    const changed = [...job.receipt].map((digit, at, all) => all.with(at, digit === '0' ? '1' : '0').join(''));
    const receipts = [...changed, '', 'job_1', `${job.receipt}\n`, '0'.repeat(64)];
    const results = await here.settle(...[...receipts, job.receipt].map((receipt) => ({ receipt })));
    expect(results).toEqual([...receipts.map(() => refusedAs('invalid_receipt')), OK]);
    expect(await pullWorker(here.url, undefined, 'other').renew(job)).toEqual([refusedAs('invalid_receipt')]);
  });

  it('records one outcome when servers get the same receipts at once', async () => {
    const { queue, dlq, here, there } = await openPullQueue(store);
    await queue.addMany(range(50));
    const jobs = await here.claim();
    const results = await Promise.all([here, there, here, there].map((server) => server.end(jobs, BROKE)));
    expect(results.flat()).toEqual(range(200).map(() => OK));
    expect((await dlq.search({ status: 'retrying' })).events.map(({ attempts }) => attempts)).toEqual(
      range(50).map(() => 1),
    );
  });

  it('keeps to pauses, rate limits and global concurrency across servers', async () => {
    const { queue, clock, here, there } = await openPullQueue(store, {
      globalConcurrency: 2,
      rateLimit: { max: 1, per: '1s' },
    });
    await queue.addMany(range(5));
    await queue.pause();
    expect(await here.claim()).toEqual([]);
    await queue.resume();
    const first = await here.claim();
    const counts = [first.length, (await there.claim()).length];
    for (const server of [there, here]) {
      clock.skip(1100);
      counts.push((await server.claim()).length);
    }
    await there.end(first);
    expect([...counts, (await here.claim()).length]).toEqual([1, 0, 1, 0, 1]);
  });

  it('lets groups take turns within their limit, and keeps each order key in order', async () => {
    const { queue, here, there } = await openPullQueue(store, { groups: { concurrency: 2 }, order: true });
    await queue.addMany(range(20), { group: 'flood' });
    await queue.addMany(['a', 'b'], { group: 'quiet', orderKey: 'k' });
    await here.claim(1);
    const jobs = [...(await here.claim()), ...(await there.claim())];
    const quiet = jobs.filter(({ group }) => group === 'quiet');
    expect([jobs.length, quiet]).toMatchObject([2, [{ payload: 'a', order_key: 'k' }]]);
    await there.end(quiet);
    expect(payloadsOf(await here.claim())).toEqual(['b']);
  });

  it('gives a successor only after its predecessor has ended', async () => {
    const { queue, here, there } = await openPullQueue(store);
    await queue.add(1, { key: 'k' });
    const first = await here.claim();
    for (const payload of [2, 3]) await queue.add(payload, { key: 'k', onDuplicate: 'replace' });
    expect(await here.claim()).toEqual([]);
    await here.end(first);
    expect(payloadsOf(await there.claim())).toEqual([3]);
  });

  it('feeds a bulk replay through its canary', async () => {
    const { reprise, queue, dlq, here } = await openPullQueue(store);
    await queue.addMany(range(30));
    await here.end(await here.claim(), { error: { message: 'No', permanent: true } });
    await dlq.replayMatching({ confirmCount: 30, canary: 3 });
    const sizes: number[] = [];
    for (let round = 0; round < 50 && (await dlq.stats()).resolved < 30; round++) {
      await reprise.advance('1s');
      const jobs = await here.claim();
      if (jobs.length > 0) sizes.push(jobs.length);
      await here.end(jobs);
    }
    expect(sizes[0]).toBeLessThanOrEqual(3);
    expect(await dlq.stats()).toMatchObject({ resolved: 30 });
  });

  it('runs a schedule, and keeps a replayed run from overlapping the next', async () => {
    const { reprise, dlq, here } = await openPullQueue(store, { lease: '1h' });
    await reprise.schedule('nightly', { queue: 'work', cron: '* * * * *', retries: 0 });
    await reprise.advance('1m');
    const failed = await here.claim();
    await here.end(failed, BROKE);
    await reprise.advance('1m');
    const next = await here.claim();
    await dlq.replay(failed[0].id);
    expect([next.length, await here.claim()]).toEqual([1, []]);
    await here.end(next);
    await reprise.advance('2s');
    expect(await here.claim()).toMatchObject([{ id: failed[0].id, attempt: 2 }]);
  });

  it('hands out no job that has expired or fails the schema', async () => {
    const pull = await openPullQueue(store, { schema: z.number(), retry: { delays: ['1m'], ttl: '1h' } });
    const old = await pull.queue.addFailed(1, new Error('Before'));
    const bad = await pull.other.reprise.queue('work').add('text');
    await pull.queue.add(2);
    pull.clock.skip(7_200_000);
    expect(payloadsOf(await pull.here.claim())).toEqual([2]);
    await pull.reprise.drain();
    expect([await pull.dlq.get(old.id), await pull.dlq.get(bad.id)]).toMatchObject([
      { reason: 'expired' },
      { reason: 'permanent' },
    ]);
  });

  it('gives a message with its headers, content type and bytes', async () => {
    const { queue, here } = await openPullQueue(store, { body: 'any' });
    const bytes = Buffer.from([0, 255, 10]);
    await queue.add(bytes, { headers: { 'X-TraceId': 'a', count: 2 }, contentType: 'image/png' });
    await queue.add({ plain: true });
    const [message, plain] = await here.claim();
    expect(message).toMatchObject({
      headers: { 'X-TraceId': 'a', count: 2 },
      content_type: 'image/png',
      body_base64: bytes.toString('base64'),
      payload: null,
    });
    expect(plain).toMatchObject({ payload: { plain: true }, body_base64: btoa('{"plain":true}') });
  });

  it('gives inbound webhooks in order, with their exact bodies', async () => {
    const secret = 'a-secret-of-the-sender';
    const inbound = { verify: 'github', secret } as const;
    const { clock, here, there } = await openPullQueue(store, { inbound, order: { by: 'repository' } });
    const bodies = range(3).map((n) => `{ "repository": "a", "n": ${n}.0 }\n`);
    for (const [id, body] of bodies.entries())
      await here.post('/v1/inbound/work', body, await SENDERS.github.sign(secret, body, `id-${id}`));
    await there.end(await here.claim(), BROKE);
    expect(await here.claim()).toEqual([]);
    clock.skip(60_000);
    for (const body of bodies) {
      const jobs = await there.claim();
      expect(jobs).toMatchObject([{ body_base64: btoa(body), order_key: 'a', headers: { 'x-github-event': 'push' } }]);
      await here.end(jobs);
    }
  });

  it('halts a canary that pull workers fail', async () => {
    const { reprise, queue, dlq, here } = await openPullQueue(store);
    const broken = { error: { message: 'No', permanent: true } };
    await queue.addMany(range(30));
    await here.end(await here.claim(), broken);
    await dlq.replayMatching({ confirmCount: 30, canary: 3 });
    let sent = 0;
    for (const _ of range(10)) {
      await reprise.advance('1s');
      sent += (await here.end(await here.claim(), broken)).length;
    }
    expect([sent, (await dlq.replays()).items]).toMatchObject([3, [{ status: 'halted' }]]);
  });

  it('bounds the payloads of one claim, and of the failures that it reads together', async () => {
    const { queue, dlq, here, there } = await openPullQueue(store);
    await queue.addMany(range(10).map((n) => ({ message_id: `m-${n}`, text: 'x'.repeat(1_000_000) })));
    const claims = [await here.claim(), await here.claim(), await here.claim()];
    expect(claims.map(({ length }) => length)).toEqual([4, 4, 2]);
    await there.end(claims.flat(), BROKE);
    for (const q of ['m-0', 'm-9']) expect((await dlq.search({ q, status: 'retrying' })).events).toHaveLength(1);
  });
});
