import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { createTestReprise } from '../../src/testing/index.ts';
import { startInstallation } from '../cli/installation.ts';
import { checkout } from '../conformance/steps/checkout.ts';
import { apiClient } from '../support/api-client.ts';
import { freshSchema, postgresUrl } from '../support/postgres.ts';
import { startReceiver } from '../support/receiver.ts';
import { startApi } from '../support/start-api.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { runDb } from '../transfer/db-command.ts';

async function openTest(options = {}) {
  const reprise = await createTestReprise(options);
  onTestFinished(() => reprise.close());
  return reprise;
}

test('the API shows results to operators only, and takes from_step and restart', async () => {
  const api = await startApi();
  const { queue, broken, calls, names } = checkout(api);
  const { id } = await queue.add({});
  await api.reprise.drain();
  const viewer = apiClient(api.url, (await api.reprise.tokens.create({ name: 'viewer', role: 'viewer' })).token);

  for (const path of [`/v1/admin/dlq/${id}`, `/v1/admin/jobs/${id}`]) {
    expect((await api.get(path)).json.steps[0]).toMatchObject({ name: 'charge', result: { callNumber: 1 } });
    const { json } = await viewer.get(path);
    expect(json.steps.map(({ status }) => status)).toEqual(['done', 'done', 'not_done']);
    expect(JSON.stringify(json)).not.toMatch(/call_?number/i);
  }

  calls.length = 0;
  expect((await api.post(`/v1/admin/dlq/${id}/replay`, { from_step: 'typo' })).status).toBe(400);
  await api.post(`/v1/admin/dlq/${id}/replay`, { from_step: 'invoice', payload: 2 });
  await api.reprise.drain();
  broken.clear();
  await api.post('/v1/admin/dlq/replay', { ids: [id], restart: true });
  await api.reprise.drain();
  expect(names()).toEqual(['invoice', 'mail', 'charge', 'invoice', 'mail']);
  expect((await api.get('/v1/admin/audit')).json.items.slice(0, 2)).toMatchObject([
    { message: 'Runs every step again' },
    { message: 'Runs again from the step "invoice"' },
  ]);
});

test('the command says which steps will run again, and carries results through an export', async () => {
  const [from, to] = [await startInstallation(), await startInstallation()];
  const { queue, broken, calls, names } = checkout(from);
  const { id } = await queue.add({});
  await from.reaches({ pending: 1 });

  expect(await from.ok(`dlq show ${id}`)).toMatch(/charge +Done +1 +\{"callNumber":1\}.*mail +Not done/s);
  expect(await from.ok('dlq replay --all --from-step invoice --dry-run')).toContain(
    'checkout: Succeeded before, and will run again: invoice (1).\ncheckout: Done, and will be skipped: charge (1).',
  );
  expect(await from.refused('dlq replay --all --from-step invoce --yes')).toContain('Did you mean "invoice"?');
  const target = checkout(to);
  await to.reprise.dlq.queues();
  await to.ok('dlq import', await from.ok('dlq export'));

  broken.clear();
  calls.length = 0;
  const { code, stderr } = await from.run(`dlq replay ${id} --from-step invoice --watch`);
  expect(code, stderr).toBe(0);
  expect(stderr).toContain(`${id}: Succeeded before, and will run again: invoice.`);
  expect(names()).toEqual(['invoice', 'mail']);

  target.broken.clear();
  await to.ok('dlq replay --all --yes --watch');
  expect(target.names()).toEqual(['mail']);
});

test('the command warns that a queue without resume repeats every step', async () => {
  const cli = await startInstallation();
  const { id } = await checkout(cli, { resume: false }).queue.add({});
  await cli.reaches({ pending: 1 });

  expect(await cli.ok('dlq replay --all --dry-run')).toContain('checkout: The queue does not resume');
  expect((await cli.run(`dlq replay ${id}`)).stderr).toContain('will run again: charge, invoice.');
});

test('a scheduled workflow resumes, and a step that runs again gets a new key and webhook-id', async () => {
  const log = join(tempFolder(), 'log');
  writeFileSync(log, '');
  const { url, requests } = await startReceiver((response, { path }) =>
    response.writeHead(path === '/mail' ? 500 : 200).end(),
  );
  const logging = (name: string) => ['sh', '-c', `echo ${name} $REPRISE_STEP_KEY >> "$0"`, log];
  const reprise = await openTest();
  reprise.queue('nightly', {
    resume: true,
    steps: [
      { name: 'mount', command: logging('mount'), keep: false },
      { name: 'bill', command: logging('bill') },
      { name: 'post', webhook: { url: `${url}/post` } },
      { name: 'mail', webhook: { url: `${url}/mail` } },
    ],
  });
  await reprise.schedule('yearly', { queue: 'nightly', cron: '0 0 29 2 *', retries: 1 });
  await reprise.schedules.run('yearly');
  await reprise.advance('10m');
  await reprise.dlq.replay((await reprise.dlq.search()).events[0]?.id as string, { fromStep: 'bill' });
  await reprise.drain();

  const lines = readFileSync(log, 'utf8').trim().split('\n');
  expect(lines.map((line) => line.split(' ')[0])).toEqual(['mount', 'bill', 'mount', 'mount', 'bill']);
  expect(new Set(lines).size).toBe(3);
  expect(requests.map(({ path }) => path)).toEqual(['/post', '/mail', '/mail', '/post', '/mail']);
  expect(new Set(requests.map(({ headers }) => headers['webhook-id'])).size).toBe(4);
});

test.skipIf(!postgresUrl)('db copy takes the steps along', async () => {
  const [database, { url }] = [join(tempFolder(), 'reprise.db'), freshSchema()];
  const original = await openTest({ database });
  const before = checkout({ reprise: original });
  const { id } = await before.queue.add({});
  await original.drain();
  await original.close();
  const { code, stderr } = await runDb('copy', '--from', database, '--to', url);
  expect(code, stderr).toBe(0);

  const reprise = await openTest({ database: url });
  const { calls } = checkout({ reprise });
  await reprise.dlq.replay(id);
  await reprise.drain();
  expect(calls).toEqual([before.calls[2]]);
});
