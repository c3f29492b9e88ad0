import fc from 'fast-check';
import pg from 'pg';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { RawJson } from '../../src/index.ts';
import { refusal } from '../conformance/instance.ts';
import { numbers, openFresh, openReprise, waitForJob } from '../support/live-reprise.ts';
import { connect, freshDatabase, postgresUrl, query, superuserUrl } from '../support/postgres.ts';
import { EXACT_JSON } from '../support/receiver.ts';
import { seeded } from '../support/seeded.ts';
import { postgres } from '../support/stores.ts';
import { waitFor } from '../support/wait-for.ts';
import { LIBRARIES, type Library } from './libraries.ts';

const ODD_TEXTS = [
  "'); drop table x; --",
  '$1 ? ?? :name \\? $$ $block$ %s %1$L',
  '\\ "" {a,b} NULL',
  'é😀\u2028',
  'null',
];

const misuse = (words: RegExp) => ({ ...refusal('invalid_input'), message: expect.stringMatching(words) });

async function open() {
  const { database, reprise } = await openFresh(postgres);
  const schema = new URL(database).searchParams.get('schema');
  const count = async (table: string) =>
    Number((await query(database, `select count(*) from ${schema}.${table}`))[0].count);
  return { database, reprise, schema, count, queue: reprise.queue('mail') };
}

describe.skipIf(!postgresUrl).each(Object.entries(LIBRARIES))('A transaction of %s', (_, connectTo) => {
  let orm: Library;
  beforeAll(() => {
    orm = connectTo(postgresUrl as string);
  });
  afterAll(() => orm.close());

  it("commits the job with the caller's rows, and rolls it back with them", async () => {
    const { database, reprise, queue, schema, count } = await open();
    await query(database, `create table ${schema}.orders (id integer)`);
    const order = (paid: boolean) =>
      orm.transact(async (tx) => {
        await orm.run(tx, `insert into ${schema}.orders values (1)`);
        const added = await queue.add({ paid }, { transaction: orm.adapt(tx), key: 'order' });
        expect(await count('reprise_jobs')).toBe(0);
        if (!paid) throw new Error('Unpaid');
        return added;
      });
    await expect(order(false)).rejects.toThrow('Unpaid');
    expect(await reprise.dlq.stats()).toMatchObject({ queued: 0 });
    const { id, duplicate } = await order(true);
    expect([duplicate, await count('orders'), await count('reprise_jobs')]).toEqual([false, 1, 1]);
    queue.work(({ payload }) => payload);
    await waitForJob(reprise, id, { status: 'succeeded', result: { paid: true } });
  });

  it('honours keys from before it, from calls made at once inside it, and from a rival that commits', async () => {
    const { database, reprise, queue } = await open();
    const before = await queue.add(0, { key: 'before' });
    const rival = await connect(database);
    await rival.query('begin');
    const first = await queue.add(0, { key: 'contested', transaction: rival });
    await orm.transact(async (tx) => {
      const add = (key: string) => queue.add(1, { key, transaction: orm.adapt(tx) });
      expect(await add('before')).toEqual({ id: before.id, duplicate: true });
      const inside = await Promise.all(numbers(5).map(() => add('inside')));
      expect(inside.filter(({ duplicate }) => !duplicate)).toHaveLength(1);
      expect(new Set(inside.map(({ id }) => id)).size).toBe(1);
      const second = add('contested');
      const blocked = 'select 1 from pg_locks where not granted and pg_backend_pid() = any(pg_blocking_pids(pid))';
      await waitFor(async () => expect((await rival.query(blocked)).rows).toHaveLength(1));
      await rival.query('commit');
      expect(await second).toEqual({ id: first.id, duplicate: true });
    });
    expect(await reprise.dlq.stats()).toMatchObject({ queued: 3 });
  });

  it('takes many jobs, failed jobs, and odd text in payloads and keys', async () => {
    const { reprise, queue } = await open();
    const [odd, exact, failed] = await orm.transact(async (tx) => {
      const transaction = orm.adapt(tx);
      await queue.addMany(numbers(2000), { transaction });
      const addOdd = () => queue.addMany(ODD_TEXTS, { transaction, key: (text) => text as string });
      const odd = await addOdd();
      expect(await addOdd()).toEqual(odd.map(({ id }) => ({ id, duplicate: true })));
      return [
        odd,
        await queue.add(new RawJson(EXACT_JSON), { transaction }),
        await queue.addFailed('\0\ud800', { message: ODD_TEXTS[1], permanent: true }, { transaction }),
      ] as const;
    });
    expect(await Promise.all(odd.map(async ({ id }) => (await reprise.job(id))?.payload))).toEqual(ODD_TEXTS);
    expect(await reprise.job(exact.id)).toMatchObject({ payloadText: EXACT_JSON });
    expect(await reprise.dlq.get(failed.id)).toMatchObject({ payload: '\0\ud800', history: [{ error: ODD_TEXTS[1] }] });
    expect(await reprise.dlq.stats()).toMatchObject({ queued: 2001 + ODD_TEXTS.length, pending: 1 });
  });

  it('refuses the root client, a finished transaction, and one without its adapter', async () => {
    const { queue, count } = await open();
    const add = (transaction: object) => expect(queue.add(1, { transaction })).rejects;
    await add(orm.adapt(orm.root)).toMatchObject(misuse(/^from\w+ takes a transaction/));
    await add(orm.adapt(undefined as never)).toMatchObject(misuse(/^from\w+ takes a transaction/));
    await add(orm.root).toMatchObject(misuse(/reprise-queue\/adapters/));
    const finished = await orm.transact(async (tx) => {
      await add(tx).toMatchObject(misuse(/reprise-queue\/adapters/));
      return orm.adapt(tx);
    });
    await add(finished).toMatchObject(misuse(/ended/));
    expect(await count('reprise_jobs')).toBe(0);
  });
});

describe.skipIf(!postgresUrl)('Any object with query(sql, params)', () => {
  const through = (client: pg.Client | pg.Pool) => ({
    query: (text: string, values: string[]) => client.query(text, values),
  });

  it('stores any text exactly, whether it gives rows or { rows }', async () => {
    const { database, reprise, queue } = await open();
    const client = await connect(database);
    const transaction = { query: async (text: string, values: string[]) => (await client.query(text, values)).rows };
    const texts = fc.sample(fc.string({ unit: fc.constantFrom(...'\\"\'{},%$1L?\n é', '😀', 'NULL') }), seeded(200));
    await client.query('begin; set local standard_conforming_strings = off');
    const added = await queue.addMany(texts, { transaction });
    await client.query('commit');
    expect(await Promise.all(added.map(async ({ id }) => (await reprise.job(id))?.payload))).toEqual(texts);
  });

  it('is refused if it is a pool, has not begun, or gives no rows', async () => {
    const { database, queue, count } = await open();
    const pool = new pg.Pool({ connectionString: database });
    onTestFinished(() => pool.end());
    for (const transaction of [pool, through(pool), through(await connect(database))])
      await expect(queue.add(1, { transaction })).rejects.toMatchObject(misuse(/must be an open transaction/));
    await expect(queue.add(1, { transaction: { query() {} } })).rejects.toMatchObject(misuse(/must give the rows/));
    expect(await count('reprise_jobs')).toBe(0);
  });

  it.each(['commit', 'rollback'])('leaves a whole job or none, wherever a %s interrupts the add', async (ending) => {
    const { database, queue, count } = await open();
    const client = await connect(database);
    for (const position of [0, 1, 2]) {
      let sent = 0;
      const transaction = {
        async query(text: string, values: string[]) {
          if (sent++ === position) await client.query(ending);
          return client.query(text, values);
        },
      };
      await client.query('begin');
      await expect(queue.add(1, { transaction })).rejects.toMatchObject(misuse(/ended before the add did/));
    }
    const whole = ending === 'commit' ? 1 : 0;
    expect([await count('reprise_jobs'), await count('reprise_live')]).toEqual([whole, whole]);
  });

  it("passes on the database's errors with their codes, and without the payload", async () => {
    const { database, queue } = await open();
    const client = await connect(database);
    await client.query('begin isolation level repeatable read; select 1');
    await queue.add(1, { key: 'one' });
    const error = await queue.add(2, { key: 'one', transaction: through(client) }).catch((thrown) => thrown);
    expect(error).toMatchObject({ code: '40001' });
    await client.query('rollback; begin read only');
    const refused = await queue.add('private', { transaction: through(client) }).catch((thrown) => thrown);
    expect(refused).toMatchObject({ code: '25006' });
    expect(JSON.stringify(refused)).not.toContain('private');
  });

  it.skipIf(!superuserUrl)('is refused on another database, and stays usable', async () => {
    const [ours, theirs] = [await freshDatabase(), await freshDatabase()];
    const queue = (await openReprise(ours.url)).queue('mail');
    const client = await connect(theirs.url);
    await client.query('begin');
    const add = () => expect(queue.add(1, { transaction: through(client) })).rejects;
    await add().toMatchObject(misuse(/another database/));
    await openReprise(theirs.url);
    await add().toMatchObject(misuse(/another database/));
  });
});
