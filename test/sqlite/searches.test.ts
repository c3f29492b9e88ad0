import { join } from 'node:path';
import Database from 'better-sqlite3';
import { expect, it, onTestFinished } from 'vitest';
import { openReprise } from '../support/live-reprise.ts';
import { tempFolder } from '../support/temp-folder.ts';

it('searches apart from the thread that writes, so that neither holds up the other', async () => {
  const path = join(tempFolder(), 'reprise.db');
  const reprise = await openReprise(path);
  const queue = reprise.queue('mail');
  await queue.addFailed({ user_id: 'u1', event: 'Paid' }, { message: 'Down', permanent: true });
  const other = new Database(path);
  onTestFinished(() => void other.close());

  other.exec('begin immediate');
  let added = false;
  const adding = queue.add(1).then(() => {
    added = true;
  });
  // By the second search, the add is sure to be waiting for the lock.
  for (const search of [{}, { q: 'u1' }, { eventName: 'Paid' }, { q: 'u1', status: 'all' }])
    expect((await reprise.dlq.search(search)).total).toBe(1);
  expect(added).toBe(false);
  other.exec('rollback');
  await adding;
});
