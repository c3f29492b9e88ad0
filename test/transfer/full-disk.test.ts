import { execFileSync, spawnSync } from 'node:child_process';
import { chownSync, mkdtempSync, readdirSync, rmdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { createReprise, type Reprise } from '../../src/index.ts';
import { openReprise } from '../support/live-reprise.ts';
import { query, superuserUrl } from '../support/postgres.ts';
import { startPostgresCluster } from '../support/postgres-cluster.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { refusedWith, runDb } from './db-command.ts';

const MIB = 1024 * 1024;
const FULL = { code: 'unavailable', message: expect.stringContaining('its disk is full') };

function mayMount() {
  const folder = mkdtempSync(join(tmpdir(), 'reprise-test-'));
  const mounted = spawnSync('mount', ['-t', 'tmpfs', 'reprise-test', folder]).status === 0;
  if (mounted) execFileSync('umount', [folder]);
  rmdirSync(folder);
  return mounted;
}

/** A file system of its own, until the test ends. */
function smallDisk(mebibytes: number) {
  const folder = tempFolder();
  execFileSync('mount', ['-t', 'tmpfs', '-o', `size=${mebibytes}m`, 'reprise-test', folder]);
  onTestFinished(() => void execFileSync('umount', ['--lazy', folder]));
  const ballast = join(folder, 'ballast');
  return {
    folder,
    fill: () => expect(() => writeFileSync(ballast, Buffer.alloc(mebibytes * MIB + 1))).toThrow(/ENOSPC/),
    empty: () => rmSync(ballast),
  };
}

/** Jobs that are too small for PostgreSQL to compress. */
const addAMebibyte = (reprise: Reprise) => reprise.queue('mail').addMany(Array(1000).fill('x'.repeat(1000)));

async function fileWithJobs(path = join(tempFolder(), 'reprise.db')) {
  const reprise = await openReprise(path);
  await addAMebibyte(reprise);
  await reprise.close();
  return path;
}

describe.skipIf(!mayMount())('A full disk is named', () => {
  it('by an add on SQLite, which works again once there is room', async () => {
    const disk = smallDisk(8);
    const reprise = await openReprise(join(disk.folder, 'reprise.db'), { background: false });
    disk.fill();
    await expect(addAMebibyte(reprise)).rejects.toMatchObject(FULL);
    disk.empty();
    await addAMebibyte(reprise);
    expect(await reprise.dlq.stats()).toMatchObject({ queued: 1000 });
  });

  it('when a SQLite file is created or opened, also for a backup or a copy', async () => {
    const disk = smallDisk(8);
    const database = await fileWithJobs(join(disk.folder, 'reprise.db'));
    disk.fill();
    await expect(createReprise({ database })).rejects.toMatchObject(FULL);
    await expect(createReprise({ database: join(disk.folder, 'new.db') })).rejects.toMatchObject(FULL);
    const refusal = refusedWith('its disk is full');
    expect(await runDb('backup', '--from', database, '--to', join(tempFolder(), 'backup.db'))).toEqual(refusal);
    if (superuserUrl) expect(await runDb('copy', '--from', database, '--to', superuserUrl)).toEqual(refusal);
  });

  it('by a backup that does not fit, which leaves nothing behind', async () => {
    const disk = smallDisk(1);
    const to = join(disk.folder, 'backup.db');
    expect(await runDb('backup', '--from', await fileWithJobs(), '--to', to)).toEqual(
      refusedWith('backup.db: its disk is full'),
    );
    expect(readdirSync(disk.folder)).toEqual([]);
  });

  it.skipIf(!superuserUrl)('by an add on PostgreSQL, and by a copy to it', async () => {
    const disk = smallDisk(16);
    const cluster = await startPostgresCluster();
    onTestFinished(cluster.stop);
    const admin = cluster.url('postgres');
    const { uid, gid } = statSync((await query(admin, 'show data_directory'))[0].data_directory);
    chownSync(disk.folder, uid, gid);
    await query(admin, `create tablespace small location '${disk.folder}'`);
    await query(admin, 'alter database postgres set default_tablespace = small');
    const reprise = await openReprise(admin, { background: false });
    disk.fill();
    await expect(addAMebibyte(reprise)).rejects.toMatchObject(FULL);
    expect(await runDb('copy', '--from', await fileWithJobs(), '--to', admin, '--schema', 'copied')).toEqual(
      refusedWith('its disk is full'),
    );
    disk.empty();
    await addAMebibyte(reprise);
    expect(await reprise.dlq.stats()).toMatchObject({ queued: 1000 });
  });
});
