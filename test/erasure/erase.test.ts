import { raw } from 'sql-template-tag';
import { expect, it, onTestFinished } from 'vitest';
import { WITHIN } from '../../src/dlq/acting.ts';
import { PermanentError } from '../../src/index.ts';
import { INSIDE } from '../../src/library/reprise.ts';
import { TestClock } from '../../src/testing/test-clock.ts';
import { startTestReprise } from '../../src/testing/test-reprise.ts';
import { HOUR, type Instance, openInstance, range, refusal } from '../conformance/instance.ts';
import { EVERY_SITUATION, jobsInEverySituation } from '../conformance/situations.ts';
import { startReceiver } from '../support/receiver.ts';
import { describeEachStore } from '../support/stores.ts';
import { findInStore, listTables } from './find-in-store.ts';

// A name, unlike an address, is not masked in a cause.
const PERSON = 'zelinka';
const OTHER = 'marchetti';

/** What erasure does about each table. Decide that for a new table, test it below, and then list it here. */
const TABLES = {
  rowsDeleted: `jobs live entries attempts errors revisions imports steps search_keys search_hashes keys successors
    order_arrivals causes notifications groups activity rollups`,
  textsErased: 'audit_values replays replay_events gates bridges',
  onlyIdsHashesAndCounts: `audit audit_targets audit_blocks bulk_actions bulk_chunks successes tallies runs origins sends`,
  configurationAndAccounts: `migrations counters settings queues key_paths workers schedules channels overdue users tokens
    cookies password_tries sign_ons redactions`,
};

async function erase({ dlq }: Pick<Instance, 'dlq'>, filter: Parameters<Instance['dlq']['erase']>[0]['filter']) {
  const { matched } = await dlq.erase({ filter, dryRun: true });
  return dlq.as('user:privacy').erase({ filter, confirmCount: matched });
}

describeEachStore('Erasure', (store) => {
  it('has considered every table', async () => {
    const { engine } = await openInstance(store);
    const listed = Object.values(TABLES).flatMap((names) => names.split(/\s+/));
    expect(await listTables(engine.runtime.store)).toEqual(listed.sort());
  });

  it('names the jobs that have the text only in a header, an origin, bytes or an escape, and erases those whole', async () => {
    const database = await store.create();
    const clock = new TestClock();
    const reprise = await startTestReprise(database.driver(clock.now), clock, {});
    onTestFinished(() => reprise.close());
    const queue = reprise.queue('messages', { body: 'any' });
    const binary = Buffer.concat([Buffer.from([0, 255]), Buffer.from(PERSON)]);
    const jobs = [
      await queue.add({}, { headers: { to: PERSON } }),
      await queue.add({}, { origin: { system: 'kafka', properties: { key: binary } } }),
      await queue.add(binary),
      await queue.add(Buffer.from(`{"to":"\\u007a${PERSON.slice(1)}"}`)),
    ];
    await queue.add(Buffer.from([0, 255]), { headers: { to: OTHER } });
    const found = await erase(reprise, { q: PERSON });
    expect(found).toMatchObject({ erased: 0, otherMentions: 4 });
    expect(found.otherMentionIds.toSorted()).toEqual(jobs.map(({ id }) => id).sort());
    expect(await erase(reprise, { where: [`$headers.to=${PERSON}`] })).toMatchObject({ erased: 1 });
    expect(await erase(reprise, { ids: found.otherMentionIds })).toMatchObject({ erased: 3 });
    for (const text of [PERSON.slice(1), binary.toString('base64')])
      expect(await findInStore(reprise[INSIDE].engine.runtime.store, null, text)).toEqual([]);
  });

  it("leaves a person's name in no table and no file, and keeps everyone else's data", async () => {
    const database = await store.create();
    const clock = new TestClock();
    const reprise = await startTestReprise(database.driver(clock.now), clock, {});
    onTestFinished(() => reprise.close());
    const { dlq } = reprise;
    const { store: tables } = reprise[INSIDE].engine.runtime;
    const receiver = await startReceiver();
    reprise.channel('ops', { webhook: { url: receiver.url } });
    const options = { resume: true, groups: { concurrency: 1 }, retry: { delays: ['1d'] } } as const;
    const orders = reprise.queue<{ user_id: string; fails?: boolean }>('orders', options);
    orders.work(async (job) => {
      const { user_id: name, fails } = job.payload;
      await job.step(`load ${name}`, () => ({ name }));
      job.log('Charging', name);
      if (!fails) return { name };
      job.recordResponse(422, JSON.stringify({ message: `Nobody is called ${name}` }));
      throw new PermanentError(`Cannot charge ${name}`);
    });
    for (const name of [PERSON, OTHER]) {
      const person = { user_id: name };
      await orders.add({ ...person, padding: name.repeat(3000) } as never, { key: `welcome ${name}`, group: name });
      await orders.add(person, { delay: '1d', idempotencyKey: `request ${name}` });
      const { id } = await orders.add({ ...person, fails: true }, { group: name });
      const { id: removed } = await orders.add({ ...person, fails: true }, { idempotencyKey: `removed ${name}` });
      await reprise.drain();
      await dlq.remove(removed);
      await dlq.remove(name).catch(() => {});
      await dlq.pauseGroup('orders', name);
      await dlq.discardMatching({ filter: { where: [`user_id=${name}`], text: name, group: name }, dryRun: true });
      await dlq.replayMatching({ filter: { q: name }, patch: { user_id: name, note: name }, confirmCount: 1 });
      await reprise.drain();
      expect(await dlq.get(id)).toMatchObject({ revisions: [{ revision: 0 }] });
    }
    const before = await findInStore(tables, database.database, PERSON);
    expect(before).toEqual(
      expect.arrayContaining(
        'attempts audit_values causes errors groups jobs keys live replays revisions search_keys steps'.split(' '),
      ),
    );

    expect(await erase(reprise, { q: PERSON })).toMatchObject({ matched: 3, erased: 3, skipped: 0, warning: null });
    expect(await findInStore(tables, database.database, PERSON)).toEqual([]);
    const isTable = (name: string) => !['activity', 'rollups', 'gates', 'file', 'log'].includes(name);
    expect(await findInStore(tables, null, OTHER)).toEqual(expect.arrayContaining(before.filter(isTable)));
    expect(await dlq.stats({ queue: 'orders' })).toMatchObject({ succeeded: 1, queued: 1, retrying: 1, pending: 0 });
    expect((await dlq.audit({ action: 'erase', outcome: 'done' })).items).toMatchObject([
      { actor: 'user:privacy', count: 3, filter: { q: '[erased]' } },
    ]);
  });

  it('takes jobs in every situation but those that are running, and keeps the counts right', async () => {
    const instance = await openInstance(store);
    const ids = await jobsInEverySituation(instance);
    const running = EVERY_SITUATION.filter((name) => /running|in flight/.test(name));
    expect(await erase(instance, { where: 'message_id' })).toMatchObject({ matched: 12, erased: 8, skipped: 4 });
    const left = await instance.dlq.jobs();
    expect(left.items.map(({ id }) => id).sort()).toEqual(running.map((name) => ids[name]).sort());
    const counts = { queued: 0, succeeded: 0, pending: 0, resolved: 0, running: 1, retrying: 1, replaying: 1 };
    expect(await instance.dlq.stats()).toMatchObject(counts);
  });

  it('finds by q exactly what has that search key, also escaped or edited away, and counts other mentions', async () => {
    const instance = await openInstance(store);
    const { reprise, dlq } = instance;
    const mail = reprise.queue('mail');
    await mail.add({ user_id: 'a"é' });
    await mail.add({ user_id: 'xa"é' });
    await mail.add({ user_id: 42 });
    await mail.add({ user_id: 7, total: 42 });
    const { id } = await mail.addFailed({ email: PERSON }, { message: 'Down', permanent: true });
    await dlq.replay(id, { payload: { email: OTHER } });
    expect(await erase(instance, { q: 'a"é' })).toMatchObject({ erased: 1 });
    expect(await erase(instance, { q: '42' })).toMatchObject({ erased: 1, otherMentions: 1 });
    expect(await erase(instance, { where: `email=${PERSON}` })).toMatchObject({ erased: 1 });
    expect(await dlq.jobs()).toMatchObject({ total: 2 });
  });

  it('lets the jobs behind an erased one go on', async () => {
    const instance = await openInstance(store);
    const ran: unknown[] = [];
    const orders = instance.reprise.queue<{ user_id: string }>('orders', { order: true });
    orders.work(({ payload }) => {
      if (payload.user_id === PERSON) throw new PermanentError('Refused');
      ran.push(payload.user_id);
    });
    for (const user_id of [PERSON, PERSON, OTHER]) await orders.add({ user_id }, { orderKey: 'account' });
    await instance.reprise.drain();
    expect(ran).toEqual([]);
    expect(await erase(instance, { q: PERSON })).toMatchObject({ erased: 2 });
    await instance.reprise.drain();
    expect(ran).toEqual([OTHER]);
  });

  it('keeps an error that other jobs share, and sends none of them without a patch that was erased', async () => {
    const instance = await openInstance(store);
    const { reprise, dlq } = instance;
    const mail = reprise.queue('mail');
    const error = { message: 'Down', permanent: true };
    await mail.addFailed({ user_id: PERSON }, error);
    const { id } = await mail.addFailed({ user_id: OTHER }, error);
    await dlq.replayMatching({ filter: {}, patch: { owner: PERSON }, confirmCount: 2 });
    await erase(instance, { q: PERSON });
    mail.work(() => {});
    await reprise.drain();
    expect(await dlq.get(id)).toMatchObject({ status: 'pending', error: 'Down', payload: { user_id: OTHER } });
  });

  it("changes nothing outside the caller's scope", async () => {
    const { reprise, dlq } = await openInstance(store);
    for (const queue of ['mine', 'theirs']) {
      await reprise.queue(queue).addFailed({ user_id: PERSON }, { message: 'Down', permanent: true });
      await dlq.replayMatching({ filter: { queue, q: PERSON }, confirmCount: 1 });
    }
    const scoped = dlq[WITHIN]('token:mine', { queues: ['mine'] });
    expect(await erase({ dlq: scoped }, { q: PERSON })).toMatchObject({ erased: 1, otherMentions: 0 });
    for (const { items } of [await dlq.audit({ action: 'replay_matching' }), await dlq.replays()])
      expect(items.map(({ filter }) => filter)).toEqual([
        { queue: 'theirs', q: PERSON },
        { queue: 'mine', q: '[erased]' },
      ]);
    expect((await dlq.jobs()).items).toMatchObject([{ queue: 'theirs' }]);
  });

  it('refuses an empty filter, a missing count and a wrong count, and records no value', async () => {
    const { reprise, dlq, engine } = await openInstance(store);
    await reprise.queue('mail').add({ user_id: OTHER });
    for (const filter of [{}, { status: 'all' }, { where: [] }, { q: '' }, { ids: [] }])
      await expect(dlq.erase({ filter, confirmCount: 1 })).rejects.toMatchObject(refusal('invalid_input'));
    await expect(dlq.erase({ filter: { q: PERSON } })).rejects.toMatchObject(refusal('invalid_input'));
    await expect(dlq.erase({ filter: { q: PERSON }, confirmCount: 1 })).rejects.toMatchObject(
      refusal('count_mismatch', { matched: 0 }),
    );
    expect(await dlq.jobs()).toMatchObject({ total: 1 });
    expect(await findInStore(engine.runtime.store, null, PERSON)).toEqual([]);
  });
});

describeEachStore('Retention', (store) => {
  it('deletes old discarded entries and audit records only if asked to, and the log stays append-only', async () => {
    const instance = await openInstance(store);
    const { reprise, dlq, clock, engine } = instance;
    const error = { message: 'Down', permanent: true };
    for (const queue of [reprise.queue('kept'), reprise.queue('brief', { discardedRetention: '1h' })])
      for (const index of range(2)) await queue.addFailed({ user_id: `${PERSON}${index}` }, error);
    await dlq.discardMatching({ filter: { q: `${PERSON}0` }, confirmCount: 2 });
    await reprise.drain();
    expect(await dlq.stats()).toMatchObject({ discarded: 2 });
    clock.skip(2 * HOUR);
    await dlq.pauseQueue('kept');
    await reprise.drain();
    expect(await dlq.stats()).toMatchObject({ discarded: 1, pending: 2 });
    expect(await dlq.audit()).toMatchObject({ total: 2 });

    await (await instance.another({ auditRetention: HOUR })).reprise.drain();
    expect((await dlq.audit()).items).toMatchObject([{ targets: ['kept'] }]);
    const { store: tables } = engine.runtime;
    expect(await findInStore(tables, null, PERSON)).not.toContain('audit_values');
    await expect(tables.write([{ sql: raw('delete from reprise_audit') }])).rejects.toThrow('append-only');
  });
});
