import { execFile } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import Database from 'better-sqlite3';
import sql from 'sql-template-tag';
import { describe, expect, it } from 'vitest';
import { createReprise } from '../../src/index.ts';
import { INSIDE } from '../../src/library/reprise.ts';
import { TestClock } from '../../src/testing/test-clock.ts';
import { startTestReprise } from '../../src/testing/test-reprise.ts';
import { openInstance, range, refusal } from '../conformance/instance.ts';
import { describeEachAddressableStore, describeEachStore } from '../support/stores.ts';
import { tempFolder } from '../support/temp-folder.ts';

// Each process loads, and then waits for its input to end, so that all of them open the database together.
const ADD_ONE_JOB = `
  import { once } from 'node:events';
  import { createReprise } from ${JSON.stringify(new URL('../../dist/index.js', import.meta.url))};
  console.log('loaded');
  await once(process.stdin.resume(), 'end');
  const reprise = await createReprise({ database: process.argv[1] });
  await reprise.queue('mail').add(1);
  await reprise.close();`;

describeEachAddressableStore('Starting', (store) => {
  it('lets ten processes start on an empty database at once', async () => {
    const { database } = await store.create();
    const processes = range(10).map(() =>
      promisify(execFile)(process.execPath, ['--input-type=module', '--eval', ADD_ONE_JOB, database]),
    );
    await Promise.all(
      processes.map((ended) =>
        Promise.race([ended, new Promise((loaded) => ended.child.stdout?.once('data', loaded))]),
      ),
    );
    for (const { child } of processes) child.stdin?.end();
    expect(await Promise.all(processes)).toMatchObject(Array(10).fill({ stderr: '' }));
    const reprise = await createReprise({ database });
    const stats = await reprise.dlq.stats().finally(() => reprise.close());
    expect(stats).toMatchObject({ queued: 10 });
  });
});

describeEachStore('Migrating', (store) => {
  it('gives ten instances that migrate at once the same installation', async () => {
    const database = await store.create();
    const instances = await Promise.all(range(10).map(() => startTestReprise(database.driver(), new TestClock(), {})));
    const installations = new Set(instances.map((reprise) => reprise[INSIDE].engine.runtime.installationId));
    await Promise.all(instances.map((reprise) => reprise.close()));
    expect(installations.size).toBe(1);
  });

  it('refuses a newer schema, and says to upgrade', async () => {
    const { engine, another } = await openInstance(store);
    await engine.runtime.store.write([{ sql: sql`insert into reprise_migrations (version) values (999)` }]);
    await expect(another()).rejects.toMatchObject({
      ...refusal('newer_schema'),
      message: expect.stringMatching(/version 999.*Upgrade Reprise/),
    });
  });
});

describe('Opening a file', () => {
  const otherDatabase = (journal: string) => (path: string) =>
    new Database(path).exec(`pragma journal_mode = ${journal}; create table orders (id)`).close();

  it.each<[string, (path: string) => unknown]>([
    ['text', (path) => writeFileSync(path, 'queues: {}\n'.repeat(500))],
    ['one short line', (path) => writeFileSync(path, 'notes\n')],
    ['a single byte', (path) => writeFileSync(path, '7')],
    ["another program's database", otherDatabase('delete')],
    ["another program's database in WAL mode", otherDatabase('wal')],
  ])('refuses %s, and leaves it untouched', async (_, make) => {
    const folder = tempFolder();
    const database = join(folder, 'file');
    make(database);
    const before = readFileSync(database);
    await expect(createReprise({ database })).rejects.toMatchObject({
      ...refusal('not_a_reprise_database'),
      message: expect.stringContaining(database),
    });
    expect(readFileSync(database).equals(before)).toBe(true);
    expect(readdirSync(folder)).toEqual(['file']);
  });

  it('refuses a Reprise database that has been cut short, and leaves it untouched', async () => {
    const database = join(tempFolder(), 'file');
    const start = readFileSync(new URL('../fixtures/schema-1.db', import.meta.url)).subarray(0, 3000);
    writeFileSync(database, start);
    await expect(createReprise({ database })).rejects.toMatchObject(refusal('cannot_open'));
    expect(readFileSync(database).equals(start)).toBe(true);
  });

  it.each(['folder', 'missing/reprise.db'])('refuses the path "%s"', async (path) => {
    const folder = tempFolder();
    mkdirSync(join(folder, 'folder'));
    await expect(createReprise({ database: join(folder, path) })).rejects.toMatchObject(refusal('cannot_open'));
  });

  it('takes an empty file as a new database', async () => {
    const database = join(tempFolder(), 'file');
    writeFileSync(database, '');
    const reprise = await createReprise({ database });
    const added = await reprise
      .queue('mail')
      .add(1)
      .finally(() => reprise.close());
    expect(added).toMatchObject({ duplicate: false });
  });
});
