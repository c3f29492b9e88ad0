import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { createReprise } from '../../src/index.ts';
import { apiClient } from '../support/api-client.ts';
import { hasNamespaces, withSmallDisk } from '../support/namespaces.ts';
import { startReceiver } from '../support/receiver.ts';
import { folderWithConfig, REPRISE, runProgram } from '../support/server-process.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { waitFor } from '../support/wait-for.ts';

const ENV = { PATH: process.env.PATH ?? '', REPRISE_PORT: '0', REPRISE_ADMIN_TOKEN: 'a-token-that-is-long-enough' };
const FILL = 'cat /dev/zero > disk/filler 2> /dev/null';

/** Starts a server through `wrap`, which gets its command. Its receiver refuses every job. */
async function serveThrough(wrap: (command: string[]) => string[]) {
  const receiver = await startReceiver((response) => response.writeHead(400).end());
  const folder = folderWithConfig(`queues: { orders: { webhook: { url: "${receiver.url}" }, breaker: false } }`);
  const server = runProgram(wrap([...REPRISE, 'serve']), folder, ENV);
  await waitFor(() => expect(server.output.stdout).toContain('listening on'));
  const api = apiClient(/listening on (\S+)/.exec(server.output.stdout)?.[1] as string, ENV.REPRISE_ADMIN_TOKEN);
  async function failJobs(count: number) {
    const pending = async () => (await api.get('/v1/admin/dlq/stats')).json.pending;
    const before = await pending();
    await api.post('/v1/queues/orders/jobs', '{}\n'.repeat(count), { 'content-type': 'application/x-ndjson' });
    await waitFor(async () => expect(await pending()).toBe(before + count));
  }
  return { ...server, folder, failJobs };
}

describe.skipIf(!hasNamespaces)('On a full disk', () => {
  it('the log loses lines and says so, while work goes on and SIGTERM stops the server', async () => {
    const server = await serveThrough((command) => withSmallDisk(`${FILL}; exec "$@" 2>> disk/log`, ...command));
    await server.failJobs(3);
    expect(server.output.stdout.match(/Cannot write the log: the disk is full/g)).toHaveLength(1);

    const disk = `/proc/${server.pid}/cwd/disk`;
    rmSync(join(disk, 'filler'));
    await server.failJobs(1);
    const lines = () => readFileSync(join(disk, 'log'), 'utf8').trim().split('\n');
    await waitFor(() => expect(lines()).toHaveLength(2));
    expect(lines().map((line) => JSON.parse(line).msg)).toEqual([
      'job is pending: it needs an operator',
      '4 log lines could not be written: the disk is full',
    ]);

    await server.failJobs(400);
    expect(server.output.stdout.match(/the disk is full/g)).toHaveLength(2);
    expect(await server.stop()).toBe(0);
  });

  it.each([
    ['"$@" dlq export --output disk/out', 'Cannot write disk/out: the disk is full'],
    ['"$@" dlq export > disk/out', 'Cannot write to standard output: the disk is full'],
    ['"$@" dlq show job_1 --payload > disk/out', 'Cannot write to standard output: the disk is full'],
    ['"$@" db backup --to disk/out', 'is full'],
    ['cat /dev/zero | TMPDIR=disk "$@" add orders', 'the disk is full'],
    [`${FILL}; "$@" init --config disk/out`, 'Cannot write disk/out: the disk is full'],
  ])('%s fails and says why', async (script, words) => {
    const folder = tempFolder();
    const reprise = await createReprise({ database: join(folder, 'reprise.db') });
    await reprise.queue('orders').addFailed('x'.repeat(100_000), { message: 'No', permanent: true });
    await reprise.close();
    const listing = `${script}; code=$?; ls disk | grep -v 'filler\\|node-compile-cache'; exit $code`;
    const { exited, output } = runProgram(withSmallDisk(listing, ...REPRISE), folder, ENV);
    expect([await exited, output.stderr]).toEqual([1, expect.stringContaining(words)]);
    expect(output.stdout).toBe(script.includes('> disk/out') ? 'out\n' : '');
  });
});

it('goes on working, and stops at SIGTERM, while nothing reads its log', async () => {
  const server = await serveThrough((command) => ['sh', '-c', 'mkfifo log; exec "$@" 2<> log', 'sh', ...command]);
  // Their lines are more than a pipe holds.
  await server.failJobs(500);
  expect(await server.stop()).toBe(0);
});
