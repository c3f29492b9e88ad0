import { join } from 'node:path';
import Database from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import { createHandler } from '../../src/http/index.ts';
import { createReprise } from '../../src/index.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { visitor } from '../support/visitor.ts';
import { waitFor } from '../support/wait-for.ts';

test('an erasure that keeps writers waiting for longer than a lease repeats no job', async () => {
  const database = join(tempFolder(), 'reprise.db');
  const [reprise, other] = [await createReprise({ database }), await createReprise({ database })];
  const reader = new Database(database);
  onTestFinished(async () => void (await Promise.all([reprise.close(), other.close(), reader.close()])));
  let finish = (): void => {};
  const finished = new Promise<void>((resolve) => {
    finish = resolve;
  });
  onTestFinished(finish);
  const signals: AbortSignal[] = [];
  const mail = reprise.queue('mail', { lease: '3s' });
  mail.work((job) => {
    signals.push(job.signal);
    return finished;
  });
  const { id } = await mail.add({});
  await waitFor(() => expect(signals).toHaveLength(1));
  await reprise.queue('pulled', { pull: true, lease: '3s' }).add({});
  const worker = visitor(createHandler(reprise, { authorize: () => ({ name: 'worker', role: 'worker' }) }));
  const [{ receipt }] = (await worker.send('POST', '/v1/queues/pulled/claim', {})).json.jobs;

  // The erasure waits five seconds for this reader, which stands in for a large file.
  reader.exec('begin; select count(*) from reprise_jobs');
  await reprise.dlq.erase({ filter: { q: 'nobody' }, confirmCount: 0 });
  reader.exec('commit');

  await other.dlq.erase({ filter: { q: 'nobody' }, dryRun: true });
  const { json } = await worker.send('POST', '/v1/queues/pulled/renew', { receipts: [receipt] });
  expect(json.results).toMatchObject([{ ok: true }]);
  expect(signals.map(({ aborted }) => aborted)).toEqual([false]);
  finish();
  await waitFor(async () => expect(await reprise.job(id)).toMatchObject({ status: 'succeeded', attempts: 1 }));
}, 30_000);
