import { expect, it } from 'vitest';
import type { ExportedEntry } from '../../src/core/dlq/exported-entry.ts';
import type { Filter } from '../../src/core/dlq/filter.ts';
import { RawJson } from '../../src/index.ts';
import { type Instance, idsOf, MINUTE, openInstance, START } from '../conformance/instance.ts';
import { addEntries, jobsInEverySituation, watchRuns } from '../conformance/situations.ts';
import { EXACT_JSON } from '../support/receiver.ts';
import { describeEachStore } from '../support/stores.ts';

async function exportAll({ dlq }: Instance, filter: Filter = { status: 'all' }) {
  const entries: ExportedEntry[] = [];
  for await (const entry of await dlq.export(filter)) entries.push(entry);
  return entries;
}

/** An edited entry with steps, logs, a response and search keys. Gives its id and its latest delivery id. */
async function addRichEntry({ reprise, dlq }: Instance) {
  let deliveryId = '';
  const queue = reprise.queue('mail', { retry: { delays: ['1m'] } });
  queue.work(async (job) => {
    deliveryId = job.deliveryId;
    job.log('sending');
    job.recordResponse(503, 'Busy');
    await job.step('send', () => Promise.reject(Object.assign(new Error('Busy'), { code: 503 })));
  });
  const { id } = await queue.add(new RawJson('{"type":"track","event":"Paid",\n"user_id":"u1"}'));
  await reprise.advance('1m');
  await dlq
    .as('on-call')
    .replay(id, { payload: new RawJson(EXACT_JSON.replace('{', '{"type":"track","event":"Paid",')) });
  await reprise.drain();
  return { id, deliveryId };
}

describeEachStore('Export and import', (store) => {
  it('carry every entry whole to another installation, where nothing is sent until an operator says so', async () => {
    const [here, there] = [await openInstance(store), await openInstance(store)];
    const { deliveryId } = await addRichEntry(here);
    await jobsInEverySituation(here);
    const exported = await exportAll(here);
    await addEntries(there, 'own', 3);
    expect(await there.dlq.import(exported)).toEqual({
      imported: 10,
      duplicates: 0,
      newQueues: [...new Set(exported.map(({ queue }) => queue))],
    });

    const arrived = exported.map((entry) => ({
      ...entry,
      id: expect.any(String),
      status: ['retrying', 'replaying'].includes(entry.status) ? 'pending' : entry.status,
      running: false,
      nextRetryAt: null,
      replayId: null,
      version: 0,
    }));
    expect((await exportAll(there)).slice(3)).toEqual(arrived);
    expect(await there.dlq.stats()).toMatchObject({ total: 13, pending: 10, resolved: 1, discarded: 2, queued: 0 });
    expect((await there.dlq.causes({ queue: 'mail' })).items).toMatchObject([
      { count: 1, firstSeenAt: new Date(START) },
    ]);
    expect((await there.dlq.insights({ queue: 'mail' })).total.attempts).toBe(0);

    const sent: string[] = [];
    there.reprise.queue('mail').work((job) => sent.push(job.deliveryId));
    await there.reprise.advance('1h');
    expect(sent).toEqual([]);
    await there.dlq.replayMany(idsOf((await there.dlq.search({ q: 'u1' })).events));
    await there.reprise.drain();
    expect(sent).toEqual([deliveryId]);
  });

  it('make no duplicate: at home, twice, at once, within a file, or on the way back', async () => {
    const [here, there] = [await openInstance(store), await openInstance(store)];
    const ids = await addEntries(here, 'mail', 4);
    const exported = await exportAll(here);
    expect(await here.dlq.import(exported)).toEqual({ imported: 0, duplicates: 4 });
    expect(await there.dlq.import([...exported, ...exported], { dryRun: true })).toEqual({
      imported: 4,
      duplicates: 4,
      newQueues: ['mail'],
    });
    const results = await Promise.all([there, await there.another()].map(({ dlq }) => dlq.import(exported)));
    expect(results.map(({ imported }) => imported).sort()).toEqual([0, 4]);
    expect((await there.dlq.stats()).total).toBe(4);

    await here.dlq.remove(ids[0]);
    expect(await here.dlq.import(await exportAll(there))).toEqual({ imported: 1, duplicates: 3 });
    expect(await here.dlq.import(exported)).toEqual({ imported: 0, duplicates: 4 });
  });

  it("import an entry that is over its queue's size limit, which can then be replayed but not edited past it", async () => {
    const [here, there] = [await openInstance(store), await openInstance(store)];
    const payload = 'x'.repeat(100);
    await here.reprise.queue('mail').addFailed(payload, { message: 'Down', permanent: true });
    const sent: unknown[] = [];
    there.reprise.queue('mail', { maxPayloadBytes: 50 }).work((job) => void sent.push(job.payload));
    expect(await there.dlq.import(await exportAll(here))).toMatchObject({ imported: 1, duplicates: 0 });
    const [id] = idsOf((await there.dlq.search()).events);
    await expect(there.dlq.replay(id, { payload })).rejects.toMatchObject({ code: 'too_large' });
    await there.dlq.replay(id);
    await there.reprise.drain();
    expect(sent).toEqual([payload]);
  });

  it('import text that a database cannot hold as it is', async () => {
    const [here, there] = [await openInstance(store), await openInstance(store)];
    await addRichEntry(here);
    const [entry] = await exportAll(here);
    const odd = 'a\u0000\ud800';
    const history = entry.history.map((past) => ({ ...past, error: odd, step: odd, errorDetail: odd, result: odd }));
    await there.dlq.import([{ ...entry, history, eventName: odd, searchKeys: [{ path: 'user_id', value: odd }] }]);
    expect((await there.dlq.search()).events).toMatchObject([{ error: 'a\ufffd\ufffd', eventName: 'a\ufffd\ufffd' }]);
  });

  it('export what a search finds, for every filter', async () => {
    const instance = await openInstance(store);
    const { reprise, dlq } = instance;
    reprise.queue('pending', { vendor: 'post' });
    const { id } = await addRichEntry(instance);
    await jobsInEverySituation(instance);
    const time = new Date(START + MINUTE);
    const filters: Filter[] = [
      { status: undefined },
      { status: ['resolved', 'discarded'] },
      { q: id },
      { q: 'u1' },
      { queue: 'mail' },
      { integrationId: 'mail' },
      { vendor: 'post' },
      { eventName: 'Paid' },
      { eventType: 'track' },
      { errorCode: 'permanent' },
      { reason: 'exhausted' },
      { step: 'send' },
      { causeId: (await dlq.get(id))?.causeId ?? '' },
      { replayId: (await dlq.replays()).items[0].id },
      { running: true },
      { from: time, timeField: 'first_failed_at' },
      { to: time, timeField: 'first_failed_at' },
    ];
    for (const filter of filters.map((part): Filter => ({ status: 'all', ...part }))) {
      const found = idsOf((await dlq.search(filter)).events);
      expect(idsOf(await exportAll(instance, filter)).sort(), JSON.stringify(filter)).toEqual(found.sort());
      expect(found.length, JSON.stringify(filter)).toSatisfy((count: number) => count > 0 && count < 10);
    }
    expect(await exportAll(instance, { pipelineId: 'shop' })).toEqual([]);
    expect((await dlq.audit({ action: 'export' })).total).toBe(filters.length + 1);
  });

  it('export each entry once while entries fail again', async () => {
    const instance = await openInstance(store);
    const ids = await addEntries(instance, 'mail', 1100);
    watchRuns(instance, 'mail', () => Promise.reject(new Error('Down')));
    const seen: string[] = [];
    for await (const { id } of await instance.dlq.export()) {
      if (seen.push(id) > 1) continue;
      instance.clock.skip('1m');
      await instance.dlq.replayMany([ids[0], ids[1099]]);
      await instance.reprise.drain();
    }
    expect(seen).toEqual(ids);
  });
});
