import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { startInstallation } from '../cli/installation.ts';
import { refusal } from '../conformance/instance.ts';
import { openFresh, waitForCounts } from '../support/live-reprise.ts';
import { connect, postgresUrl } from '../support/postgres.ts';
import { startReceiver } from '../support/receiver.ts';
import { folderWithConfig, startServe } from '../support/server-process.ts';
import { TOKEN } from '../support/start-api.ts';
import { postgres } from '../support/stores.ts';
import { waitFor } from '../support/wait-for.ts';

describe('A queue that is removed from reprise.yaml', () => {
  async function start() {
    const { url } = await startReceiver();
    const config = (names: string[]) =>
      `queues:\n${names.map((name) => `  ${name}: { webhook: { url: "${url}" } }\n`).join('')}`;
    const folder = folderWithConfig(`${config(['kept', 'old'])}  inCode:\n`);
    const startWith = (...names: string[]) => {
      writeFileSync(join(folder, 'reprise.yaml'), config(names));
      return startServe(folder, { REPRISE_ADMIN_TOKEN: TOKEN });
    };
    return { first: await startServe(folder, { REPRISE_ADMIN_TOKEN: TOKEN }), startWith };
  }

  it('takes no new jobs, keeps those that it has, and works again when it is put back', async () => {
    const { first, startWith } = await start();
    await first.post('/v1/queues/old/jobs?delay=1h', {});
    await first.stop();
    const second = await startWith('kept');
    expect(second.output.stderr).toMatch(/"queue":"old".*no longer in the configuration file/);
    expect(await second.post('/v1/queues/old/jobs', {})).toMatchObject({
      status: 404,
      json: { error: { code: 'unknown_queue', message: expect.stringMatching(/removed from reprise.yaml/) } },
    });
    expect((await second.get('/v1/admin/queues/old')).json).toMatchObject({ closed: true, counts: { queued: 1 } });
    for (const name of ['kept', 'inCode']) expect((await second.post(`/v1/queues/${name}/jobs`, {})).status).toBe(202);
    await second.stop();
    expect((await (await startWith('kept', 'old')).post('/v1/queues/old/jobs', {})).status).toBe(202);
  });

  it('takes jobs until the last server that delivers them has gone', async () => {
    const { first, startWith } = await start();
    const second = await startWith('kept');
    expect((await second.post('/v1/queues/old/jobs', {})).status).toBe(202);
    await first.stop();
    await waitFor(() => expect(second.output.stderr).toContain('no longer in the configuration file'));
    expect((await second.post('/v1/queues/old/jobs', {})).status).toBe(404);
  });
});

it('is deleted by the CLI, after a question', async () => {
  const { run, reprise, fail } = await startInstallation();
  const [id] = await fail(1);
  expect(await run('queues delete orders --yes')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('1 dead letter'),
  });
  await reprise.dlq.discard(id);
  expect((await run('queues delete orders')).stderr).toContain('Delete the queue orders and its 1 finished job');
  expect(await run('queues delete orders --yes')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Deleted orders'),
  });
  await expect(reprise.dlq.queue('orders')).rejects.toMatchObject(refusal('unknown_queue'));
  await fail(1);
  expect((await run('queues list')).stdout).toMatch(/orders +Closed/);
});

it.skipIf(!postgresUrl)("keeps a job whose caller's transaction commits after the queue was deleted", async () => {
  const { database, reprise } = await openFresh(postgres);
  const [queue, transaction] = [reprise.queue('mail'), await connect(database)];
  await transaction.query('begin');
  await queue.add(1, { transaction, key: 'one' });
  await queue.delete();
  await transaction.query('commit');
  expect(await reprise.dlq.queue('mail')).toMatchObject({ counts: { queued: 1 } });
  expect(await queue.add(1, { key: 'one' })).toMatchObject({ duplicate: true });
  queue.work(() => {});
  await waitForCounts(reprise, { succeeded: 1 });
});
