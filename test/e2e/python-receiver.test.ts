import { spawnSync } from 'node:child_process';
import { expect, it, onTestFinished } from 'vitest';
import { createTestReprise } from '../../src/testing/index.ts';
import { WEBHOOK_SECRET } from '../support/receiver.ts';
import { ROOT, runProgram } from '../support/server-process.ts';
import { waitFor } from '../support/wait-for.ts';

const canRun = Boolean(process.env.CI) || spawnSync('python3', ['--version']).status === 0;

it.runIf(canRun)('the Python receiver takes what is signed with its secret, once, and nothing else', async () => {
  const env = { ...process.env, ORDERS_SECRET: WEBHOOK_SECRET };
  const { output } = runProgram(['python3', 'examples/receiver.py', '0'], ROOT, env);
  await waitFor(() => expect(output.stdout, output.stderr).toMatch(/Receiving on \S+\n/));
  const url = output.stdout.trim().split(' ').at(-1) as string;
  const reprise = await createTestReprise();
  onTestFinished(() => reprise.close());
  const steps = [
    { name: 'send', webhook: { url, secret: WEBHOOK_SECRET } },
    { name: 'fail once', command: ['sh', '-c', '[ "$REPRISE_ATTEMPT" = 2 ]'] },
  ];
  await reprise.queue('signed', { steps }).add({ name: 'é' });
  await reprise.queue('unsigned', { webhook: { url } }).add(1);
  await reprise.queue('forged', { webhook: { url, secret: `whsec_${'A'.repeat(32)}` } }).add(2);
  await reprise.advance('1m');

  const { events } = await reprise.dlq.search({ status: 'all' });
  expect(events.map(({ queue, status, errorDetail }) => `${queue} ${status} ${errorDetail}`).sort()).toEqual([
    'forged retrying 401',
    'signed resolved EXIT_1',
    'unsigned retrying 401',
  ]);
  await waitFor(() => expect(output.stdout).toMatch(/^Receiving on \S+\nmsg_\w+ \{"name": "\\u00e9"\}\n$/));
});

it.runIf(canRun).each([undefined, ''])('the Python receiver says what to set when its secret is %j', (secret) => {
  const env = { ...process.env, ORDERS_SECRET: secret };
  const options = { cwd: ROOT, env, encoding: 'utf8', timeout: 20_000 } as const;
  const { status, stderr } = spawnSync('python3', ['examples/receiver.py', '0'], options);
  expect({ status, stderr }).toEqual({ status: 1, stderr: expect.stringMatching(/^Set ORDERS_SECRET/) });
});
