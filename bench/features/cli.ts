import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { generateEvents } from '../generate-events.ts';
import { fill } from '../probes/fill.ts';
import { open } from '../probes/open.ts';
import { QUEUE } from '../systems/connection.ts';
import { medianOf, type Timings, time } from '../time.ts';
import { createFolder, runCommand, runOnServer, serve } from './program.ts';

/** Commands that read little, from the start of the process to its end. */
export async function timeCommands(database: string): Promise<Timings> {
  await using folder = await createFolder();
  const timings: Timings = {};
  for (const command of ['--version', 'status', 'dlq list', 'dlq causes', 'queues']) {
    const args = [...command.split(' '), '--database', database];
    timings[`reprise ${command}`] = await medianOf(3, () => time(() => runCommand(folder.path, ...args)));
  }
  return timings;
}

const LARGE_QUEUE = 'large';

async function fillWithLargeEntries(database: string, count: number): Promise<number> {
  await using reprise = await open(database);
  const queue = reprise.queue(LARGE_QUEUE, { retry: { maxRetries: 0 } });
  for (let index = 0; index < count; index++) {
    const items = Array.from({ length: 2000 }, (_, sku) => ({ sku, note: randomBytes(39).toString('hex') }));
    await queue.addFailed({ items }, new Error('Gone'));
  }
  return count;
}

/** Exports from one server, and imports into another that is empty. */
async function timeThroughServers(
  database: string,
  folder: string,
  entries: number,
  name: string,
  queue?: string,
): Promise<Timings> {
  await using source = await serve({ database });
  await using target = await serve(
    database.startsWith('postgres://') ? { database, schema: name } : { database: join(folder, `${name}.db`) },
  );
  const file = `${name}.ndjson`;
  const filter = ['--status', 'all', ...(queue ? ['--queue', queue] : [])];
  const label = queue ? 'through a server, 1 in 200 as many, of 200 kB' : 'through a server';
  const timings = {
    [`dlq export, ${label}`]: await time(() =>
      runOnServer(folder, source, 'dlq', 'export', ...filter, '--output', file),
    ),
    [`dlq import, ${label}`]: await time(() => runOnServer(folder, target, 'dlq', 'import', file)),
  };
  assert.equal(JSON.parse(await runOnServer(folder, target, 'status', '--json')).total, entries);
  return timings;
}

/** Commands that move every entry in or out. Each time includes the start of the process. */
export async function timeTransfer(database: string, entries: number): Promise<Timings> {
  await using folder = await createFolder();
  const timeCommand = (command: string, ...args: string[]) =>
    time(() => runCommand(folder.path, ...command.split(' '), ...args));
  const isPostgres = database.startsWith('postgres://');
  const here = ['--database', database];
  const file = join(folder.path, 'other.db');
  const other = isPostgres ? [...here, '--schema', 'other'] : ['--database', file];
  await writeFile(
    join(folder.path, 'jobs.ndjson'),
    generateEvents(entries)
      .map((event) => JSON.stringify(event))
      .join('\n'),
  );

  const timings: Timings = {
    'dlq export, CSV': await timeCommand('dlq export --status all --output entries.csv', ...here),
    'dlq export, NDJSON': await timeCommand('dlq export --status all --output entries.ndjson', ...here),
    // It writes a reprise.yaml, whose schema the commands after it would take for their default.
    init: await timeCommand('init', ...other),
    'dlq import': await timeCommand('dlq import entries.ndjson', ...other),
    'add --file': await timeCommand(`add ${QUEUE} --file jobs.ndjson`, ...other),
  };
  const { total, queued } = JSON.parse(await runCommand(folder.path, 'status', '--json', ...other));
  assert.deepEqual([total, queued], [entries, entries]);
  if (isPostgres) {
    await fill(file, entries);
    timings['db copy'] = await timeCommand('db copy --schema copied', '--from', file, '--to', database);
  } else timings['db backup'] = await timeCommand('db backup --to backup.db --from', database);

  Object.assign(timings, await timeThroughServers(database, folder.path, entries, 'served'));
  const large = await fillWithLargeEntries(database, Math.ceil(entries / 200));
  Object.assign(timings, await timeThroughServers(database, folder.path, large, 'large', LARGE_QUEUE));
  return timings;
}
