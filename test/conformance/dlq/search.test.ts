import { expect, it } from 'vitest';
import { hashText } from '../../../src/core/text/hash-text.ts';
import { type Filter, PermanentError, RawJson } from '../../../src/index.ts';
import { describeEachStore } from '../../support/stores.ts';
import { HOUR, type Instance, idsOf, openInstance, range, refusal, START } from '../instance.ts';
import { addEntries, jobsInEverySituation } from '../situations.ts';

const hour = (count: number) => new Date(START + count * HOUR);

/** Entries that first fail an hour apart, in this order. `again` fails once more, last of all. */
async function addVariedEntries({ reprise, dlq, clock, worker }: Instance) {
  const ads = reprise.queue('ads', { vendor: 'meta', retry: { maxRetries: 0 } });
  const mail = reprise.queue('mail');
  const add = async (queue: typeof ads, payload: object, error: object) => {
    const { id } = await queue.addFailed(payload, { message: 'Down', ...error });
    clock.skip('1h');
    return id;
  };
  const ids = {
    again: await add(ads, { message_id: 'm1', user_id: 'u1', type: 'track', event: 'Paid' }, {}),
    gone: await add(ads, { messageId: 'm2', userId: 'u1', type: 'page' }, { permanent: true, step: 'send' }),
    slow1: await add(ads, { anonymous_id: 'a1', type: 'track', event: 'paid' }, { message: 'Slow for 31s' }),
    slow2: await add(ads, {}, { message: 'Slow for 45s' }),
    flying: await add(mail, { user_id: 'u1' }, {}),
    waiting: await add(mail, {}, {}),
  };
  await dlq.replay(ids.again);
  await worker.fail(await worker.claimOne('ads'));
  await worker.claimOne('mail');
  return ids;
}

describeEachStore('Search', (store) => {
  it('applies each filter, latest failure first, and counts the same for an action', async () => {
    const instance = await openInstance(store);
    const ids = await addVariedEntries(instance);
    const causeId = (await instance.dlq.get(ids.slow1))?.causeId ?? '';
    const cases: [Filter, (keyof typeof ids)[]][] = [
      [{}, ['again', 'slow2', 'slow1', 'gone']],
      [{ status: 'all', eventType: 'track' }, ['again', 'slow1']],
      [{ status: 'all', eventType: 'none' }, []],
      [{ status: 'all' }, ['again', 'waiting', 'flying', 'slow2', 'slow1', 'gone']],
      [{ status: 'retrying, resolved' }, ['waiting', 'flying']],
      [{ status: ['discarded'] }, []],
      [{ q: ids.gone }, ['gone']],
      [{ q: 'm1' }, ['again']],
      [{ q: 'm2' }, ['gone']],
      [{ q: 'a1' }, ['slow1']],
      [{ q: 'u1' }, ['again', 'gone']],
      [{ q: 'u1', status: 'all' }, ['again', 'flying', 'gone']],
      [{ q: 'U1' }, []],
      [{ q: 'u' }, []],
      [{ q: '%' }, []],
      [{ queue: 'mail', status: 'all' }, ['waiting', 'flying']],
      [{ integrationId: 'mail', status: 'all' }, ['waiting', 'flying']],
      [{ queue: 'ads', integrationId: 'mail', status: 'all' }, []],
      [{ vendor: 'meta', status: 'all' }, ['again', 'slow2', 'slow1', 'gone']],
      [{ vendor: "meta' or ''='" }, []],
      [{ pipelineId: 'shop' }, []],
      [{ eventName: 'Paid' }, ['again']],
      [{ eventType: 'track' }, ['again', 'slow1']],
      [{ errorCode: 'permanent' }, ['gone']],
      [{ reason: 'exhausted' }, ['again', 'slow2', 'slow1']],
      [{ step: 'send' }, ['gone']],
      [{ causeId }, ['slow2', 'slow1']],
      [{ replayId: 'nonsense' }, []],
      [{ running: true, status: 'all' }, ['flying']],
      [{ running: false, status: 'retrying' }, ['waiting']],
      [{ from: hour(1), to: hour(3) }, ['slow1', 'gone']],
      [{ from: '2026-03-01T05:00:00+02:00' }, ['again', 'slow2']],
      [{ to: hour(1) }, []],
      [{ to: hour(1), timeField: 'first_failed_at' }, ['again']],
      [{ from: hour(3), timeField: 'first_failed_at' }, ['slow2']],
      [{ q: 'u1', eventType: 'page', vendor: 'meta' }, ['gone']],
    ];
    for (const [filter, names] of cases) {
      const { events, total } = await instance.dlq.search(filter);
      const { matched } = await instance.dlq.removeMatching({ filter: { status: 'pending', ...filter }, dryRun: true });
      expect({ filter, ids: idsOf(events), total, matched }).toEqual({
        filter,
        ids: names.map((name) => ids[name]),
        total: names.length,
        matched: names.length,
      });
    }
  });

  it.each([{ q: 'm2' }, {}])('takes every filter at once, with %j', async (extra) => {
    const instance = await openInstance(store);
    const { gone } = await addVariedEntries(instance);
    const search = {
      ...extra,
      status: 'all',
      queue: 'ads',
      integrationId: 'ads',
      vendor: 'meta',
      eventType: 'page',
      errorCode: 'permanent',
      reason: 'permanent',
      step: 'send',
      causeId: (await instance.dlq.get(gone))?.causeId ?? '',
      running: false,
      from: hour(0),
      to: hour(9),
      cursor: `${hour(9).getTime()}-1`,
    } as const;
    expect(idsOf((await instance.dlq.search(search)).events)).toEqual([gone]);
    const rest = { pipelineId: 'shop', eventName: 'Paid', replayId: 'replay_1' };
    expect(await instance.dlq.search({ ...search, ...rest })).toMatchObject({ events: [], total: 0 });
  });

  // A page is read only if something matches, and its query has the most parameters.
  it.each([{ q: 'm1' }, {}])('reads the page of an entry that meets every filter, with %j', async (extra) => {
    const { reprise, dlq, clock } = await openInstance(store);
    reprise
      .queue('ads', { vendor: 'meta' })
      .work((job) => job.step('send', () => Promise.reject(new PermanentError('No'))));
    await reprise
      .pipeline('shop', { destinations: ['ads'] })
      .send({ type: 'track', event: 'Paid', message_id: 'm1', user_id: 'u1' });
    await reprise.drain();
    const { replayId } = await dlq.replayMatching({ confirmCount: 1 });
    await reprise.drain();
    clock.skip('1s');
    const { auditId } = await dlq.discardMatching({ confirmCount: 1 });
    const { events } = await dlq.search({ status: 'discarded' });
    const search = {
      ...extra,
      status: 'all',
      queue: 'ads',
      integrationId: 'ads',
      vendor: 'meta',
      pipelineId: 'shop',
      eventName: 'Paid',
      eventType: 'track',
      errorCode: 'permanent',
      reason: 'permanent',
      step: 'send',
      causeId: events[0]?.causeId ?? '',
      replayId: replayId ?? '',
      auditId,
      running: false,
      from: hour(0),
      to: hour(9),
      cursor: `${hour(9).getTime()}-1`,
    } as const;
    expect(await dlq.search(search)).toMatchObject({ events, total: 1 });
  });

  it('pages by offset and by cursor through ties and statuses, with the whole total on each page', async () => {
    const instance = await openInstance(store);
    const ids: string[] = [];
    for (const round of range(4)) {
      ids.unshift(...(await addEntries(instance, 'mail', 15, round % 2 === 0)).reverse());
      instance.clock.skip(round % 2);
    }
    expect(await instance.dlq.search({ status: 'all' })).toMatchObject({ events: { length: 50 }, limit: 50 });
    let cursor: string | undefined;
    for (const offset of [0, 20, 40]) {
      const byOffset = await instance.dlq.search({ status: 'all', limit: 20, offset });
      const byCursor = await instance.dlq.search({ status: 'all', limit: 20, cursor });
      expect(idsOf(byOffset.events)).toEqual(ids.slice(offset, offset + 20));
      expect(byCursor).toEqual({ ...byOffset, total: 60, offset: 0 });
      cursor = byCursor.cursor ?? undefined;
    }
    expect(cursor).toBeUndefined();
    expect(await instance.dlq.search({ offset: Number.MAX_SAFE_INTEGER })).toMatchObject({ events: [], total: 30 });
  });

  it('finds entries by nested search keys, and by 64-bit numbers to the last digit', async () => {
    const { reprise, dlq } = await openInstance(store);
    const queue = reprise.queue('mail', { searchKeys: ['order.id', 'tags.0'], retry: { maxRetries: 0 } });
    const text = '{"order":{"id":9007199254740993},"tags":["a \\"é\\" \\\\"],"user_id":"u1"}';
    const { id } = await queue.addFailed(new RawJson(text), 'Down');
    const find = async (q: string) => idsOf((await dlq.search({ q })).events);
    expect(await find('9007199254740993')).toEqual([id]);
    expect(await find('a "é" \\')).toEqual([id]);
    expect(await find('9007199254740992')).toEqual([]);
    expect(await find('u1')).toEqual([]);
  });

  it('tells apart two values with one hash', async () => {
    const { reprise, dlq } = await openInstance(store);
    expect(hashText('costarring')).toBe(hashText('liquid'));
    const { id } = await reprise.queue('mail').addFailed({ user_id: 'liquid', userId: 'liquid' }, 'Down');
    await reprise.queue('mail').addFailed({ user_id: 'costarring' }, 'Down');
    expect(await dlq.search({ q: 'liquid', status: 'all' })).toMatchObject({ events: [{ id }], total: 1 });
  });

  it('finds a key among entries made long apart', async () => {
    const { reprise, dlq, engine } = await openInstance(store);
    for (const _ of range(3)) {
      await reprise.queue('mail').addFailed({ user_id: 'u1' }, 'Down');
      await engine.runtime.store.entryNumbers.take(20_000);
    }
    expect(await dlq.search({ q: 'u1', status: 'all' })).toMatchObject({ total: 3 });
  });

  it('lists jobs by status, queue, id and payload text, newest first', async () => {
    const instance = await openInstance(store);
    const { dlq } = instance;
    const ids = await jobsInEverySituation(instance);
    const all = Object.values(ids).reverse();
    const cases: [Parameters<typeof dlq.jobs>[0], string[]][] = [
      [{}, all],
      [{ status: 'queued' }, [ids.queued]],
      [{ status: 'running,succeeded' }, [ids.succeeded, ids.running]],
      [{ status: 'discarded' }, [ids['discarded in flight'], ids.discarded]],
      [{ queue: 'resolved' }, [ids.resolved]],
      [{ q: ids.succeeded }, [ids.succeeded]],
      [{ q: 'ing in flight' }, [ids['replaying in flight'], ids['retrying in flight']]],
      [{ q: 'in flight', status: 'retrying' }, [ids['retrying in flight']]],
      [{ q: '%' }, []],
    ];
    for (const [search, expected] of cases) {
      const { items, total } = await dlq.jobs(search);
      expect({ search, ids: idsOf(items), total }).toEqual({ search, ids: expected, total: expected.length });
    }
    expect(await dlq.jobs({ limit: 1, offset: 2 })).toMatchObject({ items: [{ id: all[2] }], total: all.length });
    expect(await dlq.get(ids.succeeded)).toBeNull();
    expect(await instance.reprise.job('job_999999')).toBeNull();
  });

  it('refuses a filter that it does not understand', async () => {
    const { dlq } = await openInstance(store);
    for (const search of [{ vendr: 'meta' }, { status: 'queued' }, { limit: 201 }, { q: '' }, { from: 'today' }]) {
      await expect(dlq.search(search)).rejects.toMatchObject(refusal('invalid_input'));
    }
  });
});
