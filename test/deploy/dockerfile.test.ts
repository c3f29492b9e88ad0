import { existsSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, inject, onTestFinished, test } from 'vitest';
import { closedPort } from '../support/receiver.ts';
import { folderWithConfig, ROOT, runProgram } from '../support/server-process.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { waitFor } from '../support/wait-for.ts';

const tini = inject('tini');
const dockerfile = readFileSync(join(ROOT, 'Dockerfile'), 'utf8');

const commandOf = (instruction: string): string[] =>
  JSON.parse(new RegExp(`^${instruction} [^[]*(.*)`, 'm').exec(dockerfile)?.[1] as string);

test.skipIf(!tini)("the image's commands start a server, check its health and stop it cleanly", async () => {
  const bin = tempFolder();
  const [, target, name] = /ln -s \/opt\/reprise\/(\S+) \/usr\/local\/bin\/(\S+)/.exec(dockerfile) ?? [];
  symlinkSync(join(ROOT, target), join(bin, name));
  const env = {
    PATH: [bin, dirname(process.execPath), dirname(tini as string)].join(':'),
    REPRISE_PORT: '0',
    REPRISE_HEALTH_PORT: String(await closedPort()),
  };
  const data = folderWithConfig('queues: { orders: }');
  const checkHealth = () => runProgram(commandOf('HEALTHCHECK'), data, env).exited;

  const server = runProgram([...commandOf('ENTRYPOINT'), ...commandOf('CMD')], data, env);
  // SIGKILL would end only tini, and leave the server running.
  onTestFinished(async () => void (await server.stop()));
  await waitFor(() => expect(server.output.stdout, server.output.stderr).toContain('listening on'));
  expect(await checkHealth()).toBe(0);
  expect(existsSync(join(data, 'reprise.db'))).toBe(true);
  expect(await server.stop()).toBe(0);
  expect(server.output.stderr).toContain('"stopped"');
  expect(await checkHealth()).toBe(1);
});
