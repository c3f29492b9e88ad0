import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import Database from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import { createHandler } from '../../src/http/index.ts';
import { createReprise, type Reprise } from '../../src/index.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { visitor } from '../support/visitor.ts';
import { waitFor } from '../support/wait-for.ts';

const workerOf = (reprise: Reprise) =>
  visitor(createHandler(reprise, { authorize: () => ({ name: 'worker', role: 'worker' }) }));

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
  const worker = workerOf(reprise);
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

test("a pull claim that waited for another process's rewrite gets a lease with time left", async () => {
  const database = join(tempFolder(), 'reprise.db');
  const reprise = await createReprise({ database });
  const rewriter = new Database(database);
  onTestFinished(async () => void (await Promise.all([reprise.close(), rewriter.close()])));
  const queue = reprise.queue('pulled', { pull: true, lease: '2s' });
  const claim = async () => (await workerOf(reprise).send('POST', '/v1/queues/pulled/claim', { wait: '20s' })).json;
  await queue.add({});
  await claim();
  await queue.add({});

  writeFileSync(`${database}-rewrite`, '');
  rewriter.exec('begin immediate');
  const claiming = claim();
  await sleep(2300);
  rewriter.exec('commit');
  expect((await claiming).jobs[0].lease_ms).toBeGreaterThan(0);
}, 30_000);
