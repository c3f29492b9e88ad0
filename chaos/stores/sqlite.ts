import { statSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { DATABASE } from '../faults.ts';
import { pause, type Run } from '../run.ts';
import { openDisk } from './disk.ts';
import { type StoreUnderTest, TAKEN_OVER, TAKEOVERS_TABLE } from './store-under-test.ts';

/** A SQLite file on a disk that can be filled. */
export async function openSqlite(run: Run, mayMount: boolean): Promise<StoreUnderTest> {
  const disk = await openDisk(run, mayMount);
  const path = join(disk.folder, 'reprise.db');
  const database = new Database(path, { timeout: 30_000 });
  const probe = new Database(path, { timeout: 0 });
  run.defer(() => [database.close(), probe.close()]);

  const canLock = (): boolean => {
    try {
      probe.exec('begin immediate; rollback');
      return true;
    } catch {
      return false;
    }
  };

  return {
    description: `SQLite ${database.prepare('select sqlite_version()').pluck().get()}; a full disk is ${disk.method}`,
    query: async <Row>(sql: string) => database.prepare<[], Row>(sql).all(),
    execute: async (sql) => void database.exec(sql),
    addressFor: async () => path,
    takeoverTriggerSql: `
      ${TAKEOVERS_TABLE};
      create trigger chaos_witness after update of token on reprise_live when ${TAKEN_OVER} begin
        insert into chaos_takeovers values (old.id, round(old.lease_until - unixepoch('subsec') * 1000));
      end`,
    tableSizes: `
      select s.tbl_name as name, sum(d.pgsize) as bytes from sqlite_schema s join dbstat d on d.name = s.name
      where d.aggregate = true group by 1`,
    walBytes: async () => statSync(`${path}-wal`).size,
    // A process that is frozen while it holds SQLite's one write lock stops all the others.
    async stopsWrites(ms) {
      const deadline = Date.now() + ms;
      while (Date.now() < deadline) {
        await pause(run, 20);
        if (Date.now() < deadline && canLock()) return false;
      }
      return true;
    },
    faults: (processes) => [
      {
        name: 'fill the disk',
        weight: 1,
        targets: [DATABASE],
        async inflict(_, random) {
          const makeRoom = await disk.fill(processes);
          await pause(run, random.between(1500, 3500));
          await makeRoom();
          return true;
        },
      },
    ],
  };
}
