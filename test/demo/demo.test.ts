import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startDemo } from '../../src/demo/start-demo.ts';
import { apiClient } from '../support/api-client.ts';
import { startReceiver } from '../support/receiver.ts';
import { folderWithConfig, ROOT, runProgram } from '../support/server-process.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { waitFor } from '../support/wait-for.ts';

function runDemo(port: number, cwd = tempFolder(), env = {}) {
  const temporary = tempFolder();
  const command = [process.execPath, join(ROOT, 'dist/cli/main.js'), 'demo', '--port', String(port)];
  return { ...runProgram(command, cwd, { TMPDIR: temporary, ...env }), leftovers: () => readdirSync(temporary) };
}

test('the story has retries, causes with steps, a pipeline, a schedule, a breaker, and a canary that halts one cause', async () => {
  const demo = await startDemo({ port: '0', speed: 8 });
  const lines: string[] = [];
  const playing = demo.play((text) => lines.push(text));
  onTestFinished(async () => void (await Promise.all([demo.stop(), playing])));
  await waitFor(
    () => expect(lines.join('\n')).toMatch(/has opened.*has closed.*Your turn.*yen.*"UK".*no email/s),
    50_000,
  );

  expect(lines.join('\n')).toMatch(/initech is down.*blocks the later events/s);
  const { get } = apiClient(demo.url, demo.token);
  const [replay] = (await get('/v1/admin/replays')).json.items;
  const causeOf = (step: string) => replay.causes.find((cause) => cause.step === step);
  expect(causeOf('render-pdf')).toMatchObject({ verdict: 'halted', resolved: 0 });
  expect(causeOf('send-email')).toMatchObject({ verdict: 'passed', resolved: causeOf('send-email').total });
  expect((await get('/v1/admin/dlq?queue=warehouse&status=resolved')).json.total).toBeGreaterThan(0);
  expect((await get('/v1/admin/dlq/causes?queue=crm')).json.items[0]).toMatchObject({ error_detail: '500' });
  const refusals = (await get('/v1/admin/dlq/causes?queue=payments')).json.items;
  expect(refusals.map((cause) => cause.error_detail)).toEqual(['422', '422', '422']);
  for (const queue of ['warehouse', 'crm', 'pipeline:shop'])
    expect((await get(`/v1/admin/dlq?pipeline_id=shop&status=all&queue=${queue}`)).json.total).toBeGreaterThan(0);
  await waitFor(async () =>
    expect((await get('/v1/admin/jobs?queue=reports&status=succeeded')).json.total).toBeGreaterThan(0),
  );
});

test('the story says that it waits for a paused queue, and goes on when that is resumed', async () => {
  const demo = await startDemo({ port: '0', speed: 8 });
  const { post } = apiClient(demo.url, demo.token);
  await post('/v1/admin/queues/warehouse/pause');
  const lines: string[] = [];
  const playing = demo.play((text) => lines.push(text));
  onTestFinished(async () => void (await Promise.all([demo.stop(), playing])));
  const notices = () => lines.filter((line) => line.includes('the queue warehouse is paused. Resume it'));
  await waitFor(() => expect(notices()).toHaveLength(1));
  await post('/v1/admin/queues/warehouse/resume');
  await waitFor(() => expect(lines.join('\n')).toContain('Its breaker has opened'));
  expect(notices()).toHaveLength(1);
});

test('it prints how to get in, leaves a real installation alone, and cleans up on Ctrl-C', async () => {
  const cwd = folderWithConfig('not: [valid');
  const { output, stop, leftovers } = runDemo(0, cwd, { REPRISE_DATABASE: 'real.db', REPRISE_HOST: 'localhost' });
  await waitFor(() => expect(output.stdout, output.stderr).toContain('Orders are coming in'));
  const [url, name, password] = ['Open', 'Name', 'Password'].map(
    (label) => new RegExp(`${label} +(\\S+)`).exec(output.stdout)?.[1] as string,
  );
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
  expect((await apiClient(url, null).post('/v1/session', { name, password })).json.role).toBe('admin');
  expect(leftovers()).toHaveLength(1);

  expect([await stop('SIGINT'), output.stderr]).toEqual([0, '']);
  expect([leftovers(), readdirSync(cwd)]).toEqual([[], ['reprise.yaml']]);
});

test('a port in use is named, and nothing is left behind', async () => {
  const { exited, output, leftovers } = runDemo((await startReceiver()).port);
  expect(await exited).toBe(1);
  expect(output.stderr).toContain('the port is in use');
  expect(leftovers()).toEqual([]);
});
