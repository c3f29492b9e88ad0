import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { type QueueOptions, RawJson } from '../../src/index.ts';
import { openFresh, waitForJob } from '../support/live-reprise.ts';
import { folderWithConfig, REPRISE, ROOT, runProgram, startServe } from '../support/server-process.ts';
import { TOKEN } from '../support/start-api.ts';
import { describeEachAddressableStore, sqlite } from '../support/stores.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { waitFor } from '../support/wait-for.ts';
import { serveTo } from './pull-worker.ts';

const PATH = process.env.PATH as string;
const hasPython = Boolean(process.env.CI) || spawnSync('python3', ['--version']).status === 0;

/** A pull queue behind a socket, and a way to start `reprise work` on it with a shell script. */
async function openWork(options: QueueOptions = {}) {
  const { reprise } = await openFresh(sqlite);
  const queue = reprise.queue('work', { pull: true, retry: { delays: [0] }, ...options });
  const { token } = await reprise.tokens.create({ name: 'worker', role: 'worker' });
  const env = { PATH, REPRISE_URL: (await serveTo(reprise)).url, REPRISE_TOKEN: token };
  const folder = tempFolder();
  const run = (args: string[], more = {}) => runProgram([...REPRISE, 'work', ...args], folder, { ...env, ...more });
  return {
    reprise,
    queue,
    run,
    read: (name: string) => readFileSync(join(folder, name)),
    untilFile: (name: string) => waitFor(() => expect(existsSync(join(folder, name))).toBe(true)),
    work: (script: string, flags: string[] = [], more = {}) => run(['work', ...flags, '--', 'sh', '-c', script], more),
  };
}

describeEachAddressableStore('The Python worker', (store) => {
  it.runIf(hasPython)('succeeds, fails, renews and stops, against a real server', async () => {
    const folder = folderWithConfig('queues:\n  work: { pull: true, lease: 3s, retry: { delays: [0s] } }\n');
    const server = await startServe(folder, { REPRISE_ADMIN_TOKEN: TOKEN, REPRISE_DATABASE: await store.create() });
    const { token } = (await server.post('/v1/admin/tokens', { name: 'python', role: 'worker' })).json;
    const env = { PATH, REPRISE_URL: server.url, REPRISE_TOKEN: token };
    const worker = runProgram(['python3', '-I', '-S', 'examples/worker.py', 'work'], ROOT, env);
    const ids: string[] = [];
    for (const payload of [{ prices: [1, 2], seconds: 3.2 }, {}, { prices: ['é'] }])
      ids.push((await server.post('/v1/queues/work/jobs', payload)).json.id);
    await waitFor(async () =>
      expect(await Promise.all(ids.map(async (id) => (await server.get(`/v1/jobs/${id}`)).json))).toMatchObject([
        { status: 'succeeded', attempts: 1 },
        { status: 'pending', attempts: 1 },
        { status: 'pending', attempts: 2 },
      ]),
    );
    expect((await server.get(`/v1/admin/jobs/${ids[0]}/result`)).json.result).toEqual({ total: 3 });
    expect((await server.get(`/v1/admin/jobs/${ids[2]}`)).json.history[0]).toMatchObject({ error_detail: 'TypeError' });
    expect((await server.get('/v1/admin/queues/work')).json).toMatchObject({ kind: 'pull', workers: 1, held: null });
    expect([await worker.stop(), worker.output.stderr]).toEqual([0, '']);
  });
});

it('gives a command the exact payload, and records its result, its output and its failures', async () => {
  const { reprise, queue, work, read } = await openWork();
  const exact = '{"big":9007199254740993, "text":"$(touch no) é"}';
  const [good, flaky, bad] = await queue.addMany([new RawJson(exact), 'flaky', 'bad']);
  const worker = work(
    `cat > $REPRISE_JOB_ID; case $(cat $REPRISE_JOB_ID)$REPRISE_ATTEMPT in
      '"flaky"1') echo "Refused $API_KEY" >&2; exit 1;;
      '"bad"1') exit 65;;
    esac; printf '{"token":"%s","own":"%s"}' "$REPRISE_TOKEN" "$OWN"`,
    ['--concurrency', '2', '--permanent-exit-codes', '64,65', '--json'],
    { API_KEY: 'very-secret-value', OWN: 'kept' },
  );
  await waitForJob(reprise, good.id, { status: 'succeeded', result: { token: '', own: 'kept' } });
  await waitForJob(reprise, flaky.id, {
    status: 'resolved',
    history: [{ error: 'The command exited with code 1: Refused [redacted]' }, {}],
  });
  await waitForJob(reprise, bad.id, {
    status: 'pending',
    history: [{ errorCode: 'permanent', errorDetail: 'EXIT_65' }],
  });
  expect([String(read(good.id)), await worker.stop()]).toEqual([exact, 0]);
  const lines = worker.output.stdout.trim().split('\n');
  expect(lines.map((line) => JSON.parse(line).outcome).sort()).toEqual(['failed', 'failed', 'succeeded', 'succeeded']);
});

it('gives a command a binary body, and renews its lease while it finishes after a stop signal', async () => {
  const { reprise, queue, work, read, untilFile } = await openWork({ body: 'any', lease: '3s' });
  const bytes = Buffer.from([0, 255, 10]);
  const [{ id }, next] = await queue.addMany([bytes, 2]);
  const worker = work('cat > body; sleep 3.2');
  await untilFile('body');
  expect([await worker.stop(), read('body')]).toEqual([0, bytes]);
  expect(await reprise.job(id)).toMatchObject({ status: 'succeeded', attempts: 1 });
  expect(await reprise.job(next.id)).toMatchObject({ status: 'queued', attempts: 0 });
});

it('ends a command whose job is discarded or whose grace is over, and uses no attempt', async () => {
  const { reprise, queue, work, untilFile } = await openWork({ lease: '3s' });
  const [discarded, interrupted] = await queue.addMany([1, 2]);
  const worker = work('touch $REPRISE_JOB_ID; sleep 100', ['--grace', '0s']);
  await untilFile(discarded.id);
  await reprise.dlq.discard(discarded.id);
  await untilFile(interrupted.id);
  expect(await worker.stop()).toBe(0);
  expect(worker.output.stdout).toMatch(/an operator discarded the job\.\n.*given back/);
  expect(await reprise.job(discarded.id)).toMatchObject({ status: 'discarded' });
  expect(await reprise.job(interrupted.id)).toMatchObject({ status: 'queued', attempts: 0 });
});

it("ends a command at the queue's timeout", async () => {
  const { reprise, queue, work } = await openWork({ timeout: '300ms', retry: { maxRetries: 0 } });
  const { id } = await queue.add(1);
  const { output } = work('sleep 100');
  await waitForJob(reprise, id, { status: 'pending', history: [{ errorCode: 'timeout' }] });
  await waitFor(() => expect(output.stdout).toContain('timeout passed'));
});

it('settles a job after its server has restarted', async () => {
  const folder = folderWithConfig('queues:\n  work: { pull: true, lease: 5m }\n');
  const first = await startServe(folder, { REPRISE_ADMIN_TOKEN: TOKEN });
  const { id } = (await first.post('/v1/queues/work/jobs', 1)).json;
  const script = 'touch started; until [ -e go ]; do sleep 0.05; done';
  const env = { PATH, REPRISE_TOKEN: TOKEN };
  const { output } = runProgram(
    [...REPRISE, 'work', 'work', '--url', first.url, '--', 'sh', '-c', script],
    folder,
    env,
  );
  await waitFor(() => expect(existsSync(join(folder, 'started'))).toBe(true));
  await first.stop('SIGKILL');
  spawnSync('touch', [join(folder, 'go')]);
  await waitFor(() => expect(output.stderr).toContain('Trying again'));
  const second = await startServe(folder, { REPRISE_ADMIN_TOKEN: TOKEN, REPRISE_PORT: new URL(first.url).port });
  await waitFor(() => expect(output.stdout).toContain('succeeded'));
  expect((await second.get(`/v1/jobs/${id}`)).json).toMatchObject({ status: 'succeeded', attempts: 1 });
});

it('says why it cannot work, and fails no job for that', async () => {
  const { reprise, queue, run } = await openWork();
  reprise.queue('plain', {});
  const { id } = await queue.add(1);
  const cases: [string[], object, string][] = [
    [['work', '--', './missing'], {}, 'no such program'],
    [['plain', '--', 'true'], {}, 'pull: true'],
    [['work', '--', 'true'], { REPRISE_TOKEN: 'wrong' }, 'did not accept the token'],
    [['work', '--', 'true'], { REPRISE_URL: '' }, 'needs a server'],
    [['work', '--concurrency', '0', '--', 'true'], {}, '--concurrency'],
  ];
  await Promise.all(
    cases.map(async ([args, env, words]) => {
      const { exited, output } = run(args, env);
      expect([await exited, output.stderr]).toEqual([1, expect.stringContaining(words)]);
    }),
  );
  expect(await reprise.job(id)).toMatchObject({ status: 'queued', attempts: 0 });
});
