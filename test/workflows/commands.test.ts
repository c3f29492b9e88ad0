import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import { RawJson, type StepOptions } from '../../src/index.ts';
import { createTestReprise } from '../../src/testing/index.ts';
import { EXACT_JSON, startReceiver } from '../support/receiver.ts';
import { folderWithConfig, startServe } from '../support/server-process.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { waitFor } from '../support/wait-for.ts';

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
  'trap "" TERM; $(command -v timeout && echo 900) sleep 600 & echo "$$ $!" > pids.tmp; mv pids.tmp pids; echo waiting; wait',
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
])('reads the end of %j', async (step, status, words) => {
  const { reprise, run } = await openWorkflow([{ name: 'a', ...step }]);
  expect(await reprise.dlq.get((await run()).id)).toMatchObject({
    status,
    step: 'a',
    error: expect.stringContaining(words),
  });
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
