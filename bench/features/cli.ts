import assert from 'node:assert/strict';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { generateEvents } from '../generate-events.ts';
import { fill } from '../probes/fill.ts';
import { QUEUE } from '../systems/connection.ts';
import { medianOf, type Timings, time } from '../time.ts';
import { createFolder, runCommand } from './program.ts';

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
  if (!isPostgres) return { ...timings, 'db backup': await timeCommand('db backup --to backup.db --from', database) };

  await fill(file, entries);
  return { ...timings, 'db copy': await timeCommand('db copy --schema copied', '--from', file, '--to', database) };
}
