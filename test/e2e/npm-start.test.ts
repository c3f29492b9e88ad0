import { spawnSync } from 'node:child_process';
import { copyFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFailed, test } from 'vitest';
import { ROOT, runProgram } from '../support/server-process.ts';
import { tempFolder } from '../support/temp-folder.ts';
import { waitFor } from '../support/wait-for.ts';

// npm signals only its shell, and Debian's passes nothing on: the script needs its `exec`.
test('SIGTERM to `npm start` reaches the server, which stops in good order', async () => {
  const folder = tempFolder();
  copyFileSync(join(ROOT, 'package.json'), join(folder, 'package.json'));
  symlinkSync(join(ROOT, 'dist'), join(folder, 'dist'));
  const env = { PATH: process.env.PATH ?? '', HOME: folder };
  // --ignore-scripts leaves out the build.
  const command = ['npm', 'start', '--ignore-scripts', '--no-update-notifier', '--', '--port', '0'];
  const { output, stop } = runProgram(command, folder, env);
  await waitFor(() => expect(output.stdout, output.stderr).toContain('listening on'));
  onTestFailed(() => void process.kill(Number(/"pid":(\d+)/.exec(output.stderr)?.[1])));
  expect(await stop('SIGTERM')).toBe(0);
  expect(output.stderr).toContain('"stopped"');
});

// npm appends them to the script's text, so they reach only its last command.
test.each([
  ['start', 'serve'],
  ['demo', 'demo'],
])('`npm run %s` passes its flags on', (script, command) => {
  const args = ['run', script, '--ignore-scripts', '--no-update-notifier', '--', '--help'];
  const { stdout } = spawnSync('npm', args, { cwd: ROOT, encoding: 'utf8', timeout: 20_000 });
  expect(stdout).toContain(`Usage: reprise ${command}`);
});
