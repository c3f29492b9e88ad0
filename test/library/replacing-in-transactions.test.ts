import { join } from 'node:path';
import Database from 'better-sqlite3';
import { describe, expect, it, onTestFinished } from 'vitest';
import { createReprise } from '../../src/index.ts';
import { INSIDE } from '../../src/library/reprise.ts';
import { releaseSuccessors } from '../../src/store/queries/jobs/successors.ts';
import { removeSuperseded } from '../../src/store/queries/jobs/supersede-jobs.ts';
import { gate, openFresh, waitForCounts, waitForJob } from '../support/live-reprise.ts';
import { connect, postgresUrl } from '../support/postgres.ts';
import { postgres } from '../support/stores.ts';
import { tempFolder } from '../support/temp-folder.ts';

const REPLACE = { key: 'k', onDuplicate: 'replace' } as const;

it("replaces with the caller's SQLite transaction, and not if that is rolled back", async () => {
  const transaction = new Database(join(tempFolder(), 'app.db'));
  onTestFinished(() => void transaction.close());
  const reprise = await createReprise({ database: transaction });
  onTestFinished(() => reprise.close({ grace: 0 }));
  const queue = reprise.queue('index');
  const { id } = await queue.add('a', REPLACE);
  for (const [payload, end] of [
    ['b', 'commit'],
    ['c', 'rollback'],
  ]) {
    transaction.exec('begin immediate');
    expect(queue.addSync(payload, { ...REPLACE, transaction })).toEqual({ id, duplicate: true });
    transaction.exec(end as string);
  }
  expect(await reprise.job(id)).toMatchObject({ payload: 'b' });
});

describe.skipIf(!postgresUrl)("Replacing in the caller's PostgreSQL transaction", () => {
  async function open() {
    const { database, reprise } = await openFresh(postgres);
    const transaction = await connect(database);
    await transaction.query('begin');
    return { reprise, transaction, queue: reprise.queue('index') };
  }

  it.each([
    ['commit', 'b'],
    ['rollback', 'a'],
  ])('holds only that job back until the %s', async (end, payload) => {
    const { reprise, transaction, queue } = await open();
    const { id } = await queue.add('a', REPLACE);
    expect(await queue.add('b', { ...REPLACE, transaction })).toEqual({ id, duplicate: true });
    queue.work((job) => job.payload);
    await queue.result((await queue.add('other', { ...REPLACE, key: 'other' })).id);
    expect(await reprise.job(id)).toMatchObject({ status: 'queued' });
    await transaction.query(end);
    expect(await queue.result(id)).toBe(payload);
  });

  it("works through an ORM's transaction, also when two of them race for a new key", async () => {
    const { database, reprise } = await openFresh(postgres);
    const queue = reprise.queue('index');
    const added = await Promise.all(
      ['a', 'b'].map(async (payload) => {
        const client = await connect(database);
        await client.query('begin');
        const transaction = { query: (text: string, values: string[]) => client.query(text, values) };
        await queue.add('first', { ...REPLACE, transaction });
        const { id } = await queue.add(payload, { ...REPLACE, transaction });
        await client.query('commit');
        return id;
      }),
    );
    expect(added[0]).toBe(added[1]);
    expect(await queue.find({ key: 'k' })).toMatchObject({ id: added[0], payload: expect.stringMatching(/^[ab]$/) });
  });

  it.each([{ groups: true }, { order: { by: 'order' } }, { globalConcurrency: 2 }])(
    'delays no other job of a queue with %j, and only the last payload runs',
    async (options) => {
      const { reprise, transaction } = await open();
      const queue = reprise.queue<{ order: number; name: string }>('orders', options);
      const runs: string[] = [];
      const first = await queue.add({ order: 1, name: 'first' });
      await queue.add({ order: 1, name: 'a' }, { ...REPLACE, delay: '1h' });
      await queue.add({ order: 1, name: 'b' }, { ...REPLACE, transaction });
      const last = await queue.add({ order: 1, name: 'c' }, { ...REPLACE, transaction });
      queue.work(({ payload }) => void runs.push(payload.name));
      await queue.result(first.id);
      await queue.result((await queue.add({ order: 2, name: 'other' })).id);
      await transaction.query('commit');
      await queue.result(last.id);
      await waitForCounts(reprise, { queued: 0, succeeded: 3 });
      expect(runs).toEqual(['first', 'other', 'c']);
    },
  );

  it('does not release a successor that a later one supersedes', async () => {
    const { reprise, transaction } = await open();
    const { store } = reprise[INSIDE].engine.runtime;
    const queue = reprise.queue('hooks', { groups: true });
    await queue.add('a', REPLACE);
    for (const payload of ['b', 'c']) await queue.add(payload, { ...REPLACE, transaction });
    await transaction.query('commit');
    await removeSuperseded(store, 'hooks');
    expect(await releaseSuccessors(store, 'hooks')).toBe(0);
    await removeSuperseded(store, 'hooks');
    expect(await releaseSuccessors(store, 'hooks')).toBe(1);
  });

  it('lets a due job of a queue with groups run meanwhile, and runs the new payload after it', async () => {
    const { reprise, transaction } = await open();
    const queue = reprise.queue('hooks', { groups: true });
    const old = await queue.add('a', REPLACE);
    const latest = await queue.add('b', { ...REPLACE, transaction });
    queue.work(({ payload }) => payload);
    expect(await queue.result(old.id)).toBe('a');
    await transaction.query('commit');
    expect(await queue.result(latest.id)).toBe('b');
  });

  it('makes a later add wait, and keeps its payload', async () => {
    const { reprise, transaction, queue } = await open();
    const { id } = await queue.add('a', REPLACE);
    await queue.add('b', { ...REPLACE, transaction });
    const later = queue.add('c', REPLACE);
    await queue.add('other', { ...REPLACE, key: 'other' });
    await transaction.query('commit');
    expect(await later).toEqual({ id, duplicate: true });
    expect(await reprise.job(id)).toMatchObject({ payload: 'c' });
  });

  it('does not delay the running job, and runs a successor that commits after it has ended', async () => {
    const { reprise, transaction, queue } = await open();
    const { opened, open: finish } = gate();
    queue.work(({ payload }) => opened.then(() => payload));
    const first = await queue.add('a', REPLACE);
    await waitForJob(reprise, first.id, { running: true });
    const successor = await queue.add('b', { ...REPLACE, transaction });
    finish();
    expect(await queue.result(first.id)).toBe('a');
    await transaction.query('commit');
    expect(await queue.result(successor.id)).toBe('b');
  });

  it('releases the other successors while one is being replaced', async () => {
    const { reprise, transaction, queue } = await open();
    const { opened, open: finish } = gate();
    queue.work(({ payload }) => opened.then(() => payload));
    const addBoth = (round: number) =>
      queue.addMany([`k${round}`, `o${round}`], { ...REPLACE, key: (payload) => String(payload)[0] });
    await addBoth(1);
    await waitForCounts(reprise, { running: 2 });
    const [locked, free] = await addBoth(2);
    await queue.add('k3', { ...REPLACE, transaction });
    finish();
    expect(await queue.result(free?.id as string)).toBe('o2');
    await transaction.query('commit');
    expect(await queue.result(locked?.id as string)).toBe('k3');
  });
});
