import { readdirSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { apiClient } from '../support/api-client.ts';
import { AS_PROCESS_ONE, hasNamespaces } from '../support/namespaces.ts';
import { folderWithConfig, REPRISE, runProgram } from '../support/server-process.ts';
import { waitFor } from '../support/wait-for.ts';

function childrenOf(parent: number | undefined) {
  return readdirSync('/proc').flatMap((pid) => {
    try {
      const [, name, state, ppid] = /\((.*)\) (\S) (\d+)/.exec(readFileSync(`/proc/${pid}/stat`, 'utf8')) ?? [];
      return Number(ppid) === parent ? [{ pid: Number(pid), name, state }] : [];
    } catch {
      return [];
    }
  });
}

it.skipIf(!hasNamespaces)('as process 1, leaves no zombies, and still learns how its own commands end', async () => {
  const steps = [{ name: 'a', command: ['sh', '-c', 'for n in 1 2 3; do (sleep 0.0$n &); done; exit 7'] }];
  const folder = folderWithConfig(JSON.stringify({ queues: { flow: { steps, retry: { maxRetries: 0 } } } }));
  const env = { PATH: process.env.PATH ?? '', REPRISE_PORT: '0', REPRISE_ADMIN_TOKEN: 'a-token-that-is-long-enough' };
  const { pid, output, exited } = runProgram([...AS_PROCESS_ONE, ...REPRISE, 'serve'], folder, env);
  await waitFor(() => expect(output.stdout, output.stderr).toContain('listening on'));
  const api = apiClient(/listening on (\S+)/.exec(output.stdout)?.[1] as string, env.REPRISE_ADMIN_TOKEN);
  const server = childrenOf(pid)[0]?.pid as number;

  await api.post('/v1/queues/flow/jobs', '{}\n'.repeat(20), { 'content-type': 'application/x-ndjson' });
  const errors = async () => (await api.get('/v1/admin/dlq')).json.events.map(({ error }) => error);
  await waitFor(async () => expect(await errors()).toEqual(Array(20).fill('The command exited with code 7')));
  await waitFor(() =>
    expect(childrenOf(server).filter(({ name, state }) => name === 'sleep' || state === 'Z')).toEqual([]),
  );
  process.kill(server, 'SIGTERM');
  expect(await exited).toBe(0);
});
