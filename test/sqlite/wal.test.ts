import { statSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { expect, it, onTestFinished } from 'vitest';
import { WAL_BYTES } from '../../src/store/sqlite/wal-guard.ts';
import { numbers, openReprise } from '../support/live-reprise.ts';
import { CLEAN_EXIT, runScript, type ScriptTools } from '../support/script-process.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { waitFor } from '../support/wait-for.ts';

const JOB_BYTES = 256 * 1024;
const LONG_READ_MS = 750;

/** Adds large jobs until SIGTERM. */
async function writer({ reprise, say, sleep }: ScriptTools) {
  let stopping = false;
  process.once('SIGTERM', () => {
    stopping = true;
  });
  say('ready');
  for (const payload = 'x'.repeat(256 * 1024); !stopping; await sleep(5))
    await reprise.queue('mail').addMany([payload, payload]);
  await reprise.close();
}

async function openWithReader() {
  const database = join(tempFolder(), 'reprise.db');
  const reprise = await openReprise(database);
  const reader = new Database(database);
  onTestFinished(() => void reader.close());
  const count = reader.prepare<[], number>('select count(*) from reprise_live').pluck();
  return {
    database,
    reprise,
    walBytes: () => statSync(`${database}-wal`).size,
    /** Ends any read in progress, and begins one that stays open. Gives the bytes written so far. */
    readAgain() {
      reader.exec(reader.inTransaction ? 'commit; begin' : 'begin');
      return (count.get() as number) * JOB_BYTES;
    },
    endRead: () => reader.exec('commit'),
  };
}

it.each([1, 4])('keeps the WAL bounded while %i processes write and an export reads slow pages', async (count) => {
  const { database, walBytes, readAgain, endRead } = await openWithReader();
  const writers = numbers(count).map(() => runScript({ database }, writer));
  await Promise.all(writers.map(({ said }) => said('ready')));
  let largest = 0;
  let keptForLongReads = 0;
  // One page follows another at once, so there is no moment without a reader.
  for (let written = readAgain(); written < 8 * WAL_BYTES; ) {
    const [writtenBefore, readAt] = [written, performance.now()];
    await new Promise((resolve) => setTimeout(resolve, 100));
    largest = Math.max(largest, walBytes());
    written = readAgain();
    // A machine that stalls makes this one long read, and the WAL must then keep what is written meanwhile.
    if (performance.now() - readAt > LONG_READ_MS) keptForLongReads += written - writtenBefore;
  }
  endRead();
  expect(await Promise.all(writers.map(({ kill }) => kill('SIGTERM')))).toEqual(writers.map(() => CLEAN_EXIT));
  expect(largest - keptForLongReads).toBeLessThan(5 * WAL_BYTES);
});

it('writes on beside one long read, which does hold the WAL, and gives the space back after it', async () => {
  const { reprise, walBytes, readAgain, endRead } = await openWithReader();
  const add = () => reprise.queue('mail').add('x'.repeat(JOB_BYTES));
  readAgain();
  while (walBytes() < 1.5 * WAL_BYTES) await add();
  endRead();
  await waitFor(async () => {
    await add();
    expect(walBytes()).toBeLessThanOrEqual(WAL_BYTES);
  });
});
