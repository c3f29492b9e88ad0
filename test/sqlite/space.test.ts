import { copyFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { describe, expect, it, onTestFinished } from 'vitest';
import { createReprise, type Reprise } from '../../src/index.ts';
import { INSIDE } from '../../src/library/reprise.ts';
import { backUp } from '../../src/store/transfer/backup.ts';
import { numbers, openReprise } from '../support/live-reprise.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { waitFor } from '../support/wait-for.ts';

const MIB = 1024 * 1024;
const [NONE, INCREMENTAL] = [0, 2];

const newFile = () => join(tempFolder(), 'reprise.db');

/** A file that an earlier version wrote, with no auto_vacuum. */
function oldFile() {
  const path = newFile();
  copyFileSync(join(import.meta.dirname, '../fixtures/schema-7.db'), path);
  return path;
}

/** Another connection, which stands for a process that has the file open until the test ends. */
function keepOpen(path: string) {
  const handle = new Database(path);
  onTestFinished(() => void handle.close());
  handle.pragma('journal_mode = wal');
  handle.pragma('page_count');
  return handle;
}

function pragmaOf(path: string, name: string) {
  const handle = new Database(path);
  const value = handle.pragma(name, { simple: true });
  handle.close();
  return value;
}

const bytesOnDisk = (path: string) =>
  statSync(path).size + (statSync(`${path}-wal`, { throwIfNoEntry: false })?.size ?? 0);

const payloadOf = (number: number) => `${number} `.padEnd(64 * 1024, 'x');
const addMebibytes = (reprise: Reprise, queue: string, count: number) =>
  reprise.queue(queue).addMany(numbers(16 * count).map(payloadOf));

/** Adds jobs that are removed as soon as they have run, and behind them in the file, jobs that stay. */
async function fill(reprise: Reprise, { removed = 12, kept = 1 } = {}) {
  const queue = reprise.queue('passing', { retention: 0 });
  await addMebibytes(reprise, 'passing', removed);
  const staying = await addMebibytes(reprise, 'staying', kept);
  queue.work(() => {});
  return async () => {
    const jobs = await Promise.all(staying.map(({ id }) => reprise.job(id)));
    expect(jobs.every((job, index) => job?.payload === payloadOf(index))).toBe(true);
  };
}

/** The first tick runs the jobs, and the second removes any that the first has left. */
async function tickTwice(reprise: Reprise) {
  await reprise.tick();
  await reprise.tick();
}

describe.each([
  ['a new file', newFile],
  ['an old file that another process has open', () => keepOpen(oldFile()).name],
])('The space of removed jobs in %s', (_, makeFile) => {
  it('is given back in the background', async () => {
    const path = makeFile();
    const expectKept = await fill(await openReprise(path));
    expect(bytesOnDisk(path)).toBeGreaterThan(12 * MIB);
    await waitFor(() => expect(bytesOnDisk(path)).toBeLessThan(8 * MIB));
    await expectKept();
    expect(pragmaOf(path, 'integrity_check')).toBe('ok');
  });

  it('is given back under tick', async () => {
    const path = makeFile();
    const reprise = await openReprise(path, { background: false });
    const expectKept = await fill(reprise);
    await tickTwice(reprise);
    expect(bytesOnDisk(path)).toBeLessThan(8 * MIB);
    await expectKept();
  });
});

it('does not rewrite an old file with much data while it is in use, but at the next start or in a backup', async () => {
  const path = oldFile();
  const other = keepOpen(path);
  const reprise = await openReprise(path, { background: false });
  await fill(reprise, { kept: 17 });
  await tickTwice(reprise);
  await reprise.close();
  backUp(path, `${path}.backup`);
  expect(pragmaOf(`${path}.backup`, 'auto_vacuum')).toBe(INCREMENTAL);
  other.close();
  expect(pragmaOf(path, 'auto_vacuum')).toBe(NONE);
  expect(bytesOnDisk(path)).toBeGreaterThan(29 * MIB);

  const restarted = await openReprise(path, { background: false });
  expect(pragmaOf(path, 'auto_vacuum')).toBe(INCREMENTAL);
  expect(bytesOnDisk(path)).toBeLessThan(20 * MIB);
  expect(await restarted.dlq.stats({ queue: 'staying' })).toMatchObject({ queued: 17 * 16 });
});

it("gives way to another process's write, and finishes after a long read", async () => {
  const path = newFile();
  const reprise = await openReprise(path, { background: false });
  const { store } = reprise[INSIDE].engine.runtime;
  const other = keepOpen(path);
  await addMebibytes(reprise, 'mail', 12);
  other.exec('delete from reprise_live; delete from reprise_jobs; begin immediate');
  expect(await store.reclaimSpace()).toBe(false);

  other.exec('commit; begin; select 1 from reprise_jobs');
  while (await store.reclaimSpace());
  expect(bytesOnDisk(path)).toBeGreaterThan(12 * MIB);
  other.exec('commit');
  await store.reclaimSpace();
  expect(bytesOnDisk(path)).toBeLessThan(MIB);
});

describe("An application's own file", () => {
  async function useOnce(database: string | Database.Database) {
    const reprise = await createReprise({ database, background: false });
    await fill(reprise);
    await tickTwice(reprise);
    await reprise.close();
  }

  it('keeps its mode, even while it has no table of its own', async () => {
    const handle = keepOpen(newFile());
    await useOnce(handle);
    expect(pragmaOf(handle.name, 'auto_vacuum')).toBe(NONE);
  });

  it('keeps its mode when it is opened by its path, and in a backup', async () => {
    const path = oldFile();
    new Database(path).exec('create table orders (id integer)').close();
    await useOnce(path);
    backUp(path, `${path}.backup`);
    expect([path, `${path}.backup`].map((file) => pragmaOf(file, 'auto_vacuum'))).toEqual([NONE, NONE]);
  });

  it('shrinks if the application has chosen incremental vacuum', async () => {
    const handle = keepOpen(newFile()).exec('pragma auto_vacuum = incremental; vacuum');
    await useOnce(handle);
    expect(bytesOnDisk(handle.name)).toBeLessThan(8 * MIB);
  });
});
