import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { describe, expect, it } from 'vitest';
import { showEverything } from '../fixtures/show-everything.mjs';
import { numbers, openReprise, waitForCounts } from '../support/live-reprise.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { refusedWith, runDb } from './db-command.ts';

const backUp = (from: string, to: string) => runDb('backup', '--from', from, '--to', to);

async function openSource() {
  const [from, folder] = [join(tempFolder(), 'reprise.db'), tempFolder()];
  return { from, folder, to: join(folder, "it's a backup.db"), reprise: await openReprise(from) };
}

describe('reprise db backup', () => {
  it('writes one private file that shows all that its source does', async () => {
    const { from, folder, to, reprise } = await openSource();
    await reprise.queue('mail').add({ message_id: 'waiting' });
    const { id } = await reprise.queue('mail').addFailed({ message_id: 'failed' }, new Error('Down'));
    await reprise.dlq.discard(id);

    expect(await backUp(from, to)).toEqual({ code: 0, stdout: `Wrote ${to}\n`, stderr: '' });
    expect(readdirSync(folder)).toHaveLength(1);
    expect(statSync(to).mode & 0o777).toBe(0o600);
    expect(await showEverything(await openReprise(to))).toEqual(await showEverything(reprise));
  });

  it('is of one moment when taken while jobs are added and run', async () => {
    const { from, to, reprise } = await openSource();
    const queue = reprise.queue('mail', { lease: '1s' });
    const addSeven = () => queue.addMany(numbers(7).map(() => 'x'.repeat(1000)));
    await Promise.all(numbers(1000).map(addSeven));
    queue.work(() => {});
    let ended = false;
    const backup = backUp(from, to).finally(() => {
      ended = true;
    });
    while (!ended) await addSeven();
    expect(await backup).toMatchObject({ code: 0 });

    const file = new Database(to);
    const value = (text: string) => file.prepare<[], number>(text).pluck().get() as number;
    const jobs = value('select count(*) from reprise_jobs');
    expect(value('pragma integrity_check')).toBe('ok');
    expect(jobs).toBeGreaterThan(7000);
    expect(jobs % 7).toBe(0);
    expect(value('select count(*) from reprise_live') + value('select count(*) from reprise_attempts')).toBe(jobs);
    file.close();
    const restored = await openReprise(to);
    restored.queue('mail').work(() => {});
    await waitForCounts(restored, { queued: 0, running: 0, retrying: 0, pending: 0 });
    const { succeeded, resolved } = await restored.dlq.stats();
    expect(succeeded + resolved).toBe(jobs);
  });

  it('overwrites nothing, and leaves nothing when it is refused', async () => {
    const { from, folder, to } = await openSource();
    const notes = join(folder, 'notes');
    writeFileSync(notes, 'Not a database\n');
    expect(await backUp(from, notes)).toEqual(refusedWith('exists already'));
    expect(await backUp(notes, to)).toEqual(refusedWith('is not a Reprise database'));
    expect(await backUp(from, join(folder, 'missing/backup.db'))).toEqual(refusedWith('its folder does not exist'));
    expect(readdirSync(folder)).toEqual(['notes']);
    expect(readFileSync(notes, 'utf8')).toBe('Not a database\n');
  });
});
