import { describe, expect, it } from 'vitest';
import { KEY_WAIT_MS } from '../../src/engine/jobs/key-waiters.ts';
import { INSIDE } from '../../src/library/reprise.ts';
import { sweepKeys } from '../../src/store/queries/jobs/keys.ts';
import { Store } from '../../src/store/store.ts';
import { numbers, openFresh, openIntercepted, openReprise, waitForCounts } from '../support/live-reprise.ts';
import { connect, freshSchema, postgresUrl, superuserUrl } from '../support/postgres.ts';
import { postgres } from '../support/stores.ts';
import { pgbouncer, startPgBouncer } from './pgbouncer.ts';

async function begin(database: string) {
  const transaction = await connect(database);
  await transaction.query('begin');
  return transaction;
}

const byPayload = (payload: unknown) => `key-${payload}`;

describe.skipIf(!postgresUrl)("While a caller's open transaction has locked a key", () => {
  it.each([
    ['commit', 0],
    ['rollback', 1],
  ])('only the adds of that key wait for its %s', async (ending, added) => {
    const { database, reprise } = await openFresh(postgres);
    const [mail, other] = [reprise.queue('mail'), reprise.queue('other')];
    const transaction = await begin(database);
    const key = 'a "quoted" \\ key 🔑';
    await mail.add('first', { key, transaction });
    await mail.add('first', { idempotencyKey: 'request', transaction });

    const waiting = numbers(200).map(() => mail.add('second', { key }));
    const repeated = mail.add('first', { idempotencyKey: 'request' });
    const addOthers = (name: string) =>
      Promise.all([
        mail.add(name, { key: name }),
        mail.add(name, { idempotencyKey: name }),
        other.add(name, { key: name }),
        mail.add(name),
      ]);
    await Promise.all([addOthers('same batch'), other.add('same key', { key })]);
    waiting.push(mail.add('third', { key }));
    await addOthers('later batch');
    expect(await reprise.dlq.stats()).toMatchObject({ queued: 9 });

    await transaction.query(ending);
    const results = await Promise.all(waiting);
    expect(results.filter(({ duplicate }) => !duplicate)).toHaveLength(added);
    expect(new Set(results.map(({ id }) => id)).size).toBe(1);
    expect(await repeated).toMatchObject({ duplicate: added === 0 });
    expect(await reprise.dlq.stats()).toMatchObject({ queued: 11 });
  });

  it('adds and runs other jobs while adds wait for many different keys', async () => {
    const { database, reprise } = await openFresh(postgres);
    const [mail, other] = [reprise.queue('mail'), reprise.queue('other')];
    other.work(() => {});
    const transaction = await begin(database);
    await mail.addMany(numbers(100), { key: byPayload, transaction });

    const waiting = [];
    for (const round of numbers(4)) {
      const beside = [];
      for (const number of numbers(25).map((index) => 25 * round + index)) {
        waiting.push(mail.add(number, { key: byPayload(number) }));
        beside.push(other.add(number, { key: byPayload(number) }));
      }
      await Promise.all(beside);
    }
    await waitForCounts(reprise, { succeeded: 100, queued: 0 });
    await transaction.query('commit');
    expect(await Promise.all(waiting)).toMatchObject(Array(100).fill({ duplicate: true }));
  });

  it('keeps a call with several keys whole, and does not lock its other keys while it waits', async () => {
    const { database, reprise } = await openFresh(postgres);
    const mail = reprise.queue('mail');
    const [first, second] = [await begin(database), await begin(database)];
    await mail.add(2, { key: byPayload(2), transaction: first });
    await mail.add(3, { key: byPayload(3), transaction: second });
    const waiting = mail.addMany(numbers(5), { key: byPayload });
    await mail.add('beside', { key: 'beside' });
    expect(await mail.add(1, { key: byPayload(1) })).toMatchObject({ duplicate: false });
    await first.query('commit');
    await mail.add('between', { key: 'between' });
    expect(await reprise.dlq.stats()).toMatchObject({ queued: 4 });
    await second.query('rollback');
    expect((await waiting).map(({ duplicate }) => duplicate)).toEqual([false, true, true, false, false]);
  });

  it('sweeps the other lapsed keys, and lets adds take them', async () => {
    const db = await postgres.create();
    const reprise = await openReprise(db.database);
    const mail = reprise.queue('mail');
    mail.work(() => {});
    await mail.addMany(numbers(3), { key: byPayload });
    await waitForCounts(reprise, { succeeded: 3 });
    const transaction = await begin(db.database);
    await mail.add(1, { key: byPayload(1), transaction });
    const waiting = mail.add(1, { key: byPayload(1) });
    expect(await mail.add(2, { key: byPayload(2) })).toMatchObject({ duplicate: false });

    await sweepKeys(new Store(db.driver(() => Date.now() + 86_400_000)));
    const schema = new URL(db.database).searchParams.get('schema');
    const { rows } = await transaction.query(`select name from ${schema}.reprise_keys where name = 'key:key-0'`);
    expect(rows).toEqual([]);
    await transaction.query('rollback');
    expect(await waiting).toMatchObject({ duplicate: false });
  });

  it('gives up after ten seconds, and says why', async () => {
    const db = await postgres.create();
    let now = Date.now();
    const { reprise } = await openIntercepted({ ...db, driver: () => db.driver(() => now) }, ({ run }) => run());
    const mail = reprise.queue('mail');
    await mail.add(1, { key: 'one', transaction: await begin(db.database) });
    const waiting = mail.add(2, { key: 'one' }).catch((error) => error);
    await mail.add(3, { key: 'other' });
    now += KEY_WAIT_MS;
    expect(await waiting).toMatchObject({ code: 'unavailable', message: expect.stringMatching(/same key.*"mail"/) });
  });

  it('fails a waiting add when the store is closed', async () => {
    const { database, reprise } = await openFresh(postgres);
    const mail = reprise.queue('mail');
    await mail.add(1, { key: 'one', transaction: await begin(database) });
    const waiting = mail.add(2, { key: 'one' }).catch((error) => error);
    await mail.add(3, { key: 'other' });
    await reprise[INSIDE].engine.runtime.store.close();
    expect(await waiting).toMatchObject({ code: 'closed' });
  });

  it.skipIf(!superuserUrl || !pgbouncer)('needs only one free connection of a pooler', async () => {
    const url = await startPgBouncer(freshSchema(superuserUrl as string).url, 2);
    const reprise = await openReprise(url);
    const mail = reprise.queue('mail');
    const transaction = await begin(url);
    await mail.addMany(numbers(20), { key: byPayload, transaction });
    const waiting = numbers(20).map((number) => mail.add(number, { key: byPayload(number) }));
    await mail.add('beside', { key: 'beside' });
    expect(await reprise.dlq.stats()).toMatchObject({ queued: 1 });
    await transaction.query('commit');
    expect(await Promise.all(waiting)).toMatchObject(Array(20).fill({ duplicate: true }));
  });
});
