import { createRequire } from 'node:module';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import pg from 'pg';
import { describe, expect, it, onTestFinished } from 'vitest';
import { z } from 'zod';
import { type AddOptions, createReprise, type Queue } from '../../src/index.ts';
import { refusal } from '../conformance/instance.ts';
import { numbers, openFresh, openReprise, waitForCounts, waitForJob } from '../support/live-reprise.ts';
import { connect, freshDatabase, postgresUrl, superuserUrl } from '../support/postgres.ts';
import { postgres } from '../support/stores.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { waitFor } from '../support/wait-for.ts';

function openFile(Library = Database) {
  const handle = new Library(join(tempFolder(), 'app.db'));
  onTestFinished(() => void handle.close());
  return handle;
}

/** An application with a table `orders`, and Reprise beside it. */
async function onSqlite() {
  const handle = openFile().defaultSafeIntegers().exec('create table orders (id integer)');
  const reprise = await createReprise({ database: handle });
  onTestFinished(() => reprise.close({ grace: 0 }));
  return {
    reprise,
    handle,
    run: async (text: string) => void handle.exec(text.replace(/^begin/, 'begin immediate')),
    orders: async () => handle.prepare('select id from orders').pluck().all().map(Number),
    add: async (queue: Queue, payload: unknown, options?: AddOptions) =>
      queue.addSync(payload, { ...options, transaction: handle }),
  };
}

async function onPostgres() {
  const { database, reprise } = await openFresh(postgres);
  const client = await connect(database);
  await client.query('create temporary table orders (id integer)');
  return {
    reprise,
    client,
    database,
    run: async (text: string) => void (await client.query(text)),
    orders: async () => (await client.query('select id from orders')).rows.map(({ id }) => id),
    add: (queue: Queue, payload: unknown, options?: AddOptions) =>
      queue.add(payload, { ...options, transaction: client }),
  };
}

const misuse = (words: RegExp) => ({ ...refusal('invalid_input'), message: expect.stringMatching(words) });

for (const [name, open, missing] of [
  ['SQLite', onSqlite, false],
  ['PostgreSQL', onPostgres, !postgresUrl],
] as const) {
  describe.skipIf(missing)(`The caller's transaction on ${name}`, () => {
    it('commits the job with their own rows, and not before', async () => {
      const { reprise, run, add, orders } = await open();
      const queue = reprise.queue('mail');
      await run('begin; insert into orders values (1)');
      const { id } = await add(queue, { order: 1 });
      expect(await reprise.dlq.jobs()).toMatchObject({ total: 0 });
      await run('commit');
      queue.work(({ payload }) => payload);
      await waitForJob(reprise, id, { status: 'succeeded', result: { order: 1 } });
      expect(await orders()).toEqual([1]);
    });

    it('rolls back the job, its key and its count', async () => {
      const { reprise, run, add } = await open();
      const queue = reprise.queue('mail');
      await run('begin');
      await add(queue, 'undone', { key: 'one' });
      await run('rollback');
      expect(await queue.add('kept', { key: 'one' })).toMatchObject({ duplicate: false });
      expect(await reprise.dlq.jobs()).toMatchObject({ total: 1 });
      expect(await reprise.dlq.stats()).toMatchObject({ queued: 1 });
    });

    it('honours keys from before it, from calls made at once inside it, and after it', async () => {
      const { reprise, run, add } = await open();
      const queue = reprise.queue('mail');
      const before = await queue.add(0, { key: 'before' });
      await run('begin');
      expect(await add(queue, 1, { key: 'before' })).toEqual({ id: before.id, duplicate: true });
      const inside = await Promise.all(numbers(5).map((number) => add(queue, number, { key: 'inside' })));
      await run('commit');
      expect(inside.filter(({ duplicate }) => !duplicate)).toHaveLength(1);
      expect(await queue.add(2, { key: 'inside' })).toEqual({ id: inside[4].id, duplicate: true });
      expect(await reprise.dlq.stats()).toMatchObject({ queued: 2 });
    });

    it('follows their savepoints, and never gives two jobs one id', async () => {
      const { reprise, run, add } = await open();
      const queue = reprise.queue('mail');
      await queue.add('before');
      await run('begin');
      await add(queue, 'kept');
      await run('savepoint theirs');
      await add(queue, 'undone');
      await run('rollback to theirs');
      await add(queue, 'kept too');
      await run('commit');
      await queue.addMany(Array(40).fill('after'));
      const seen = new Set();
      queue.work(({ payload }) => void seen.add(payload));
      await waitForCounts(reprise, { succeeded: 43, queued: 0 });
      expect(seen).toEqual(new Set(['before', 'kept', 'kept too', 'after']));
    });

    it('stays usable after a payload is refused', async () => {
      const { reprise, run, add, orders } = await open();
      const queue = reprise.queue<unknown>('mail', { schema: z.string(), maxPayloadBytes: 100 });
      await run('begin; insert into orders values (1)');
      await expect(add(queue, 7)).rejects.toMatchObject(refusal('invalid_payload'));
      await expect(add(queue, 'x'.repeat(200))).rejects.toMatchObject(refusal('too_large'));
      await add(queue, 'fine', { idempotencyKey: 'request' });
      await expect(add(queue, 'other', { idempotencyKey: 'request' })).rejects.toMatchObject(refusal('key_reused'));
      await run('insert into orders values (2); commit');
      expect(await orders()).toEqual([1, 2]);
      expect(await reprise.dlq.jobs()).toMatchObject({ total: 1 });
    });

    it('must have begun, on an instance that is still open', async () => {
      const { reprise, run, add } = await open();
      const queue = reprise.queue('mail');
      await expect(add(queue, 1)).rejects.toMatchObject(misuse(/^transaction must be/));
      expect(await reprise.dlq.jobs()).toMatchObject({ total: 0 });
      await queue.add(2);
      await reprise.close();
      await run('begin');
      await expect(add(queue, 3)).rejects.toMatchObject(refusal('closed'));
    });
  });
}

describe("The caller's transaction on SQLite alone", () => {
  it('may be a transaction function, which rolls back when it throws', async () => {
    const { reprise, handle } = await onSqlite();
    const order = handle.transaction((paid: boolean) => {
      const added = reprise.queue('mail').addSync(paid, { transaction: handle, delay: '1h' });
      if (!paid) throw new Error('Unpaid');
      return added;
    });
    expect(() => order.immediate(false)).toThrow('Unpaid');
    const { id } = order.immediate(true);
    expect(await reprise.dlq.jobs()).toMatchObject({ total: 1, items: [{ id }] });
  });

  it('refuses add, another file, a database in memory and a schema that cannot answer at once', async () => {
    const { reprise, handle, run, add } = await onSqlite();
    const queue = reprise.queue('mail');
    const other = openFile().exec('begin');
    expect(() => queue.addSync(1, { transaction: other })).toThrow(/another file/);
    await run('begin');
    await expect(queue.add(1, { transaction: handle })).rejects.toMatchObject(misuse(/use addSync/));
    const slow = reprise.queue<unknown>('slow', { schema: z.number().refine(async () => true) });
    await expect(add(slow, 1)).rejects.toMatchObject(misuse(/addSync/));
    await run('commit');
    await expect(createReprise({ database: new Database(':memory:') })).rejects.toThrow(/must be a file/);
  });

  it('refuses a database from a second copy of better-sqlite3', async () => {
    const require = createRequire(import.meta.url);
    for (const path of Object.keys(require.cache)) if (/better-sqlite3.*\.js$/.test(path)) delete require.cache[path];
    const database = openFile(require('better-sqlite3'));
    await expect(createReprise({ database })).rejects.toMatchObject(misuse(/another copy of better-sqlite3/));
  });
});

describe.skipIf(!postgresUrl)("The caller's transaction on PostgreSQL alone", () => {
  it('commits or rolls back all of an add that is large enough to go in parts', async () => {
    const { reprise, client, run } = await onPostgres();
    const payloads = numbers(20).map((n) => `${n} ${'x'.repeat(1_000_000)}`);
    for (const [end, total] of [
      ['rollback', 0],
      ['commit', 20],
    ] as const) {
      await run('begin');
      const added = await reprise.queue('mail').addMany(payloads, { transaction: client });
      await run(end);
      const stored = await Promise.all(added.map(({ id }) => reprise.job(id)));
      expect(stored.filter((job, index) => job?.payload === payloads[index]).length).toBe(total);
      expect(await reprise.dlq.stats()).toMatchObject({ queued: total });
    }
  });

  it('takes addMany and addFailed, and holds up no other add while it is open', async () => {
    const { reprise, client, run } = await onPostgres();
    const queue = reprise.queue('mail');
    const error = { message: 'Refused', permanent: true };
    await queue.addFailed('before', error);
    await run('begin');
    await queue.addMany(numbers(3), { transaction: client });
    await queue.addFailed('inside', error, { transaction: client });
    await queue.addFailed('beside', error);
    expect(await reprise.dlq.stats()).toMatchObject({ queued: 0, pending: 2 });
    await run('commit');
    expect(await reprise.dlq.stats()).toMatchObject({ queued: 3, pending: 3 });
  });

  it.each([
    ['commit', true],
    ['rollback', false],
  ])('makes a rival for its key wait for its %s', async (ending, duplicate) => {
    const { reprise, client, database, run, add } = await onPostgres();
    const queue = reprise.queue('mail');
    const rival = await connect(database);
    await Promise.all([run('begin'), rival.query('begin')]);
    await add(queue, 'first', { key: 'one' });
    const second = queue.add('second', { key: 'one', transaction: rival });
    const blocked = 'select 1 from pg_locks where not granted and pg_backend_pid() = any(pg_blocking_pids(pid))';
    await waitFor(async () => expect((await client.query(blocked)).rows).toHaveLength(1));
    await run(ending);
    expect(await second).toMatchObject({ duplicate });
    await rival.query('commit');
    expect(await reprise.dlq.stats()).toMatchObject({ queued: 1 });
  });

  it("passes on the driver's own errors, which the caller's retries know", async () => {
    const { reprise, run, add } = await onPostgres();
    const queue = reprise.queue('mail');
    await run('begin isolation level repeatable read; select 1');
    await queue.add(1, { key: 'one' });
    await expect(add(queue, 2, { key: 'one' })).rejects.toMatchObject({ code: '40001' });
    await expect(run('select 1 / 0')).rejects.toThrow('division by zero');
    await expect(add(queue, 3)).rejects.toMatchObject({ code: '25P02' });
  });

  it('refuses a pool in place of a client, and addSync', async () => {
    const { reprise, client } = await onPostgres();
    const queue = reprise.queue('mail');
    await expect(queue.add(1, { transaction: new pg.Pool() })).rejects.toMatchObject(misuse(/pg client/));
    expect(() => queue.addSync(1, { transaction: client })).toThrow(/give add the transaction/);
  });

  it.skipIf(!superuserUrl)('refuses a client of another database, with or without Reprise in it', async () => {
    const [ours, theirs] = [await freshDatabase(), await freshDatabase()];
    const queue = (await openReprise(ours.url)).queue('mail');
    const transaction = await connect(theirs.url);
    await transaction.query('begin');
    await expect(queue.add(1, { transaction })).rejects.toMatchObject(misuse(/another database/));
    await openReprise(theirs.url);
    await expect(queue.add(1, { transaction })).rejects.toMatchObject(misuse(/another database/));
  });
});
