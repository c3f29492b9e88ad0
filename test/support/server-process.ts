import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { apiClient } from './api-client.ts';
import { tempFolder } from './temp-folder.ts';
import { waitFor } from './wait-for.ts';

export const ROOT = join(import.meta.dirname, '../..');

/** The built `reprise` command. */
export const REPRISE = [process.execPath, join(ROOT, 'dist/cli/main.js')];

/** Runs a program with only the given variables, until the test ends at the latest. */
export function runProgram([program, ...args]: string[], cwd: string, env: Record<string, string> = {}) {
  const child = spawn(program, args, { cwd, env, stdio: ['ignore', 'pipe', 'pipe'] });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const)
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text;
    });
  const exited = once(child, 'close').then(([code]) => code as number | null);
  const stop = (signal: NodeJS.Signals = 'SIGTERM') => {
    child.kill(signal);
    return exited;
  };
  onTestFinished(async () => void (await stop('SIGKILL')));
  return { pid: child.pid, output, exited, stop };
}

/** A folder that holds this reprise.yaml. */
export function folderWithConfig(yaml: string | Buffer): string {
  const folder = tempFolder();
  writeFileSync(join(folder, 'reprise.yaml'), yaml);
  return folder;
}

/** Runs the built `reprise serve` on a free port. */
export function runServe(folder: string, env: Record<string, string> = {}, flags: string[] = [], command = REPRISE) {
  return runProgram([...command, 'serve', ...flags], folder, { REPRISE_PORT: '0', ...env });
}

/** `runServe`, once it is listening, with a client that uses the token it printed or was given. */
export async function startServe(
  folder: string,
  env: Record<string, string> = {},
  flags: string[] = [],
  command = REPRISE,
) {
  const server = runServe(folder, env, flags, command);
  const { output } = server;
  await waitFor(() => expect(output.stdout, output.stderr).toContain('listening on'));
  const url = /listening on (\S+)/.exec(output.stdout)?.[1] as string;
  const token = env.REPRISE_ADMIN_TOKEN ?? /export REPRISE_TOKEN=(\S+)/.exec(output.stdout)?.[1] ?? null;
  const logs = () =>
    output.stderr
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  return { ...server, ...apiClient(url, token), url, token, logs };
}

/** Every byte of the folder's database, with its write-ahead log. */
export function databaseBytes(folder: string): string {
  const files = readdirSync(folder).filter((name) => name.startsWith('reprise.db'));
  return files.map((name) => readFileSync(join(folder, name), 'latin1')).join('');
}
