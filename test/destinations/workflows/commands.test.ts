import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import { runCommand } from '../../../src/destinations/node/run-command.ts';
import { RawJson, type StepOptions } from '../../../src/index.ts';
import { createTestReprise } from '../../../src/testing/index.ts';
import { EXACT_JSON, startReceiver } from '../../support/receiver.ts';
import { folderWithConfig, startServe } from '../../support/server-process.ts';
import { tempFolder } from '../../support/temp-folder.ts';
import { waitFor } from '../../support/wait-for.ts';

const sh = (script: string) => ['sh', '-c', script];

async function openWorkflow(steps: StepOptions[], options = {}) {
  const reprise = await createTestReprise({ secrets: ['a-known-secret'] });
  onTestFinished(() => reprise.close());
  const cwd = tempFolder();
  const inFolder = steps.map((step) => (step.command ? { cwd, ...step } : step));
  const queue = reprise.queue('flow', { steps: inFolder, retry: { delays: ['1m'] }, ...options });
  async function run(payload: unknown = {}) {
    const { id } = await queue.add(payload);
    await reprise.drain();
    return { id, ...(await reprise.job(id))?.history[0] };
  }
  return { reprise, run, cwd, read: (name: string) => readFileSync(join(cwd, name), 'utf8') };
}

/** Ignores SIGTERM, and notes its id and that of a child, which `timeout` puts in another process group. */
const STUBBORN = sh(
  'trap "" TERM; echo started; $(command -v timeout && echo 900) sleep 600 & echo "$$ $!" > pids.tmp; mv pids.tmp pids; echo waiting; wait',
);

function startedIn(folder: string) {
  return waitFor(() => readFileSync(join(folder, 'pids'), 'utf8').trim().split(' '));
}

/** A process that has ended may stay a zombie, where nothing reaps orphans. */
function isRunning(pid: string) {
  try {
    process.kill(Number(pid), 0);
    return !existsSync('/proc') || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

it('runs the steps in order on the exact payload, names the one that fails, and retries from the first', async () => {
  const receiver = await startReceiver((response) =>
    response.writeHead(receiver.requests.length === 2 ? 503 : 200).end(),
  );
  const { reprise, run, read } = await openWorkflow([
    { name: 'download', command: sh('cat > payload; echo "$REPRISE_ATTEMPT" >> runs') },
    { name: 'load', webhook: { url: receiver.url } },
    { name: 'announce', webhook: { url: receiver.url } },
    { name: 'tidy', command: sh('echo tidy >> runs') },
  ]);
  const first = await run(new RawJson(EXACT_JSON));
  expect(first).toMatchObject({ step: 'announce', errorDetail: '503', steps: [{ name: 'download' }, {}, {}] });
  await reprise.advance('1m');
  expect([read('runs'), read('payload'), String(receiver.requests[0]?.body)]).toEqual([
    '1\n2\ntidy\n',
    EXACT_JSON,
    EXACT_JSON,
  ]);
  const ids = receiver.requests.map(({ headers }) => headers['webhook-id']);
  expect([ids.slice(2), new Set(ids).size]).toEqual([ids.slice(0, 2), 2]);
  expect(await reprise.dlq.queue('flow')).toMatchObject({ kind: 'workflow', timeoutMs: null, breaker: null });
});

it('passes arguments as they are, and of the variables only the harmless ones and its own', async () => {
  vi.stubEnv('DATABASE_URL', 'postgres://reprise:hunter2@db');
  vi.stubEnv('ANYTHING', 'else');
  const script = 'console.log(process.argv[1], Object.keys(process.env).sort().join(), process.env.API_TOKEN)';
  const env = { API_TOKEN: 'for-this-step', MODE: 'full' };
  const { run, cwd } = await openWorkflow([
    { name: 'a', command: [process.execPath, '-e', script, '$(touch x); *'], env },
  ]);
  const line = (await run()).logs?.[0]?.message;
  expect(line).toMatch(/^\[a\] \$\(touch x\); \* API_TOKEN,.*MODE,PATH,.*REPRISE_JOB_ID.* \[redacted\]$/);
  expect(line).not.toMatch(/DATABASE_URL|ANYTHING/);
  expect(existsSync(join(cwd, 'x'))).toBe(false);
});

it('keeps the tail of much output, without secrets, though the command reads none of a large payload', async () => {
  const script = 'seq 200000; printf "%05000d a-known-secret\\n" 0; printf "bad \\377\\000 row\\n" >&2; exit 3';
  const { run } = await openWorkflow([{ name: 'load', command: sh(script) }]);
  const { error, errorCode, errorDetail, logs = [] } = await run('x'.repeat(900_000));
  expect([error, errorCode, errorDetail]).toEqual([
    'The command exited with code 3: bad �� row',
    'delivery_failed',
    'EXIT_3',
  ]);
  expect(logs.slice(-3).map(({ message }) => message)).toEqual([
    '[load] 200000',
    expect.stringMatching(/^\[load\] …0+ \[redacted\]$/),
    '[load, stderr] bad �� row',
  ]);
  expect(logs).toHaveLength(21);
});

it.each([
  [{ command: sh('exit 64'), permanentExitCodes: [64] }, 'pending', 'The command exited with code 64'],
  [{ command: sh('exit 1'), permanentExitCodes: [64] }, 'retrying', 'The command exited with code 1'],
  [{ command: sh('kill -9 $$') }, 'retrying', 'The command was ended by SIGKILL'],
  [{ command: ['./missing.sh'] }, 'retrying', 'Cannot start ./missing.sh: there is no such program'],
  [{ command: ['/dev/null'] }, 'retrying', 'Cannot start /dev/null: it may not be run'],
  [{ command: ['true'], cwd: '/no/such/folder' }, 'retrying', 'there is no folder /no/such/folder'],
  [{ command: ['true'], cwd: '/dev/null' }, 'retrying', 'Cannot start true: there is no folder /dev/null'],
])('reads the end of %j', async (step, status, words) => {
  const { reprise, run } = await openWorkflow([{ name: 'a', ...step }]);
  expect(await reprise.dlq.get((await run()).id)).toMatchObject({
    status,
    step: 'a',
    error: expect.stringContaining(words),
  });
});

it('lets a command open its input and outputs by their names in /dev', async () => {
  const script = `sleep 0.1; cat /dev/stdin > payload; echo one > /dev/stdout; echo two | tee /dev/stderr; echo three > /dev/fd/2`;
  const { run, read } = await openWorkflow([{ name: 'a', command: sh(script) }]);
  for (const payload of ['short', 'more than a pipe holds'.repeat(20_000)]) {
    const { outcome, logs = [] } = await run(payload);
    expect(logs.map(({ message }) => message)).toEqual(['[a] one', '[a] two', '[a, stderr] two', '[a, stderr] three']);
    expect([outcome, read('payload')]).toEqual(['succeeded', JSON.stringify(payload)]);
  }
});

it('leaves no file open after its commands, whether they start or not', async () => {
  const { run } = await openWorkflow([
    { name: 'a', command: ['true'] },
    { name: 'b', command: ['./missing.sh'] },
  ]);
  await run();
  const before = readdirSync('/dev/fd').length;
  for (let count = 0; count < 10; count++) await run();
  await waitFor(() => expect(readdirSync('/dev/fd').length).toBeLessThanOrEqual(before));
});

it('runs a script that has no #! line, as cron does', async () => {
  const { run, cwd } = await openWorkflow([{ name: 'a', command: ['./plain'] }]);
  writeFileSync(join(cwd, 'plain'), 'echo ran\n', { mode: 0o755 });
  expect(await run()).toMatchObject({ outcome: 'succeeded', logs: [{ message: '[a] ran' }] });
});

it.each([
  ['throw new Error("No rows")', 'Error: No rows'],
  ['console.error("A warning"); Promise.reject(new TypeError("No rows\\nin the file"))', 'TypeError: No rows'],
  ['throw Object.assign(new Error("No rows"), { seen: Array(40).fill("x".repeat(80)) })', 'Error: No rows'],
  ['throw "No rows"', 'No rows'],
  ['require("./missing")', "Error: Cannot find module './missing'"],
  ['import("./missing.mjs")', 'Error [ERR_MODULE_NOT_FOUND]: Cannot find module'],
  ['if (', 'SyntaxError: Unexpected end of input'],
  ['try { fs.readFileSync("rows") } catch (error) { console.error(error); process.exit(1) }', 'Error: ENOENT'],
  ['console.error("Usage:\\n  load FILE"); process.exit(1)', 'load FILE'],
])('reports the error of the Node script %s', async (script, words) => {
  const { run, cwd } = await openWorkflow([{ name: 'a', command: [process.execPath, 'script.cjs'] }]);
  writeFileSync(join(cwd, 'script.cjs'), `const fs = require('fs');\n${script}`);
  expect((await run()).error).toContain(`The command exited with code 1: ${words}`);
});

it('keeps the last 20 lines, however long they are', async () => {
  const { run } = await openWorkflow([
    { name: 'a', command: sh('for n in $(seq 30); do printf "%050000d\\n" $n; done') },
  ]);
  const { logs = [] } = await run();
  expect(logs.map(({ message }) => Number(message.slice(-2)))).toEqual(Array.from({ length: 20 }, (_, n) => n + 11));
});

it('leaves alone what a command has left running, even if that writes after the server has stopped', async () => {
  const command = sh('(for n in $(seq 600); do [ -e go ] && break; sleep 0.05; done; seq 100000 && touch done) &');
  const folder = folderWithConfig(JSON.stringify({ queues: { flow: { steps: [{ name: 'a', command }] } } }));
  const server = await startServe(folder, { PATH: process.env.PATH ?? '' });
  const { id } = (await server.post('/v1/queues/flow/jobs', {})).json;
  await waitFor(async () => expect((await server.get(`/v1/jobs/${id}`)).json.status).toBe('succeeded'));
  expect(await server.stop()).toBe(0);
  writeFileSync(join(folder, 'go'), '');
  await waitFor(() => expect(existsSync(join(folder, 'done'))).toBe(true));
});

it('gives a child the time between SIGTERM and SIGKILL, though its parent has ended and it writes to a file', async () => {
  const cwd = tempFolder();
  const child = `trap 'sleep 0.3; touch tidied; exit' TERM; echo $$ > pids.tmp; mv pids.tmp pids; sleep 600 & wait`;
  const timeout = new AbortController();
  const argv = [...sh('sh -c "$0" > log 2>&1 & wait'), child];
  const running = runCommand({ argv, cwd, env: {}, input: '', signal: timeout.signal });
  await startedIn(cwd);
  timeout.abort(new DOMException('', 'TimeoutError'));
  expect([(await running).signal, existsSync(join(cwd, 'tidied'))]).toEqual(['SIGTERM', true]);
});

it('kills a command with its children when its job is discarded, and keeps its output', async () => {
  const folder = folderWithConfig(JSON.stringify({ queues: { flow: { steps: [{ name: 'a', command: STUBBORN }] } } }));
  const server = await startServe(folder, { PATH: process.env.PATH ?? '' });
  const { id } = (await server.post('/v1/queues/flow/jobs', {})).json;
  const pids = await startedIn(folder);
  await server.post(`/v1/admin/dlq/${id}/discard`);
  await waitFor(() => expect(pids.filter(isRunning)).toEqual([]));
  await waitFor(async () =>
    expect(JSON.stringify((await server.get(`/v1/admin/dlq/${id}`)).json)).toContain('[a] started'),
  );
});

it.each(['step', 'queue'])("kills a command with its children at its %s's timeout", async (level) => {
  const timeout = { timeout: '1s' };
  const { run, cwd } = await openWorkflow(
    [{ name: 'a', command: STUBBORN, ...(level === 'step' && timeout) }],
    level === 'queue' ? timeout : {},
  );
  expect(await run()).toMatchObject({ errorCode: 'timeout', error: 'Timed out after 1s', step: 'a' });
  // On a machine so busy that the shell had not begun, there is no child to look for.
  const pids = existsSync(join(cwd, 'pids')) ? await startedIn(cwd) : [];
  await waitFor(() => expect(pids.filter(isRunning)).toEqual([]));
});

it.each(['SIGTERM', 'SIGKILL'] as const)(
  'kills a command with its children when the server gets %s',
  async (signal) => {
    const folder = folderWithConfig(
      JSON.stringify({ grace: '0s', queues: { flow: { steps: [{ name: 'a', command: STUBBORN }] } } }),
    );
    const server = await startServe(tempFolder(), { PATH: process.env.PATH ?? '' }, [
      '--config',
      join(folder, 'reprise.yaml'),
    ]);
    await server.post('/v1/queues/flow/jobs', {});
    const pids = await startedIn(folder);
    expect((await server.get('/v1/admin/dlq/stats')).json.running).toBe(1);
    expect(pids.filter(isRunning)).toHaveLength(2);
    await server.stop(signal);
    await waitFor(() => expect(pids.filter(isRunning)).toEqual([]));
  },
);
