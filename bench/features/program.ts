import { execFile, fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempDisposable, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const PROGRAM = fileURLToPath(new URL('cli/main.js', import.meta.resolve('reprise-queue')));
const END_WITH_PARENT = 'data:text/javascript,process.on("disconnect", () => process.exit(0))';

export function createFolder(): ReturnType<typeof mkdtempDisposable> {
  return mkdtempDisposable(join(tmpdir(), 'reprise-bench-'));
}

/** Runs the `reprise` command in a folder, with none of the caller's variables, and gives its output. */
export function runCommand(folder: string, ...args: string[]): Promise<string> {
  return run(folder, args, {});
}

/** The same, against a server. */
export function runOnServer(folder: string, { url, token }: Server, ...args: string[]): Promise<string> {
  return run(folder, args, { REPRISE_URL: url, REPRISE_TOKEN: token });
}

async function run(cwd: string, args: string[], env: NodeJS.ProcessEnv): Promise<string> {
  return (await promisify(execFile)(process.execPath, [PROGRAM, ...args], { cwd, env })).stdout;
}

export interface Server extends AsyncDisposable {
  url: string;
  /** An API token with the admin role. */
  token: string;
  headers: { authorization: string };
}

/** Starts `reprise serve` on a free loopback port. `config` is its reprise.yaml. */
export async function serve(config: { database: string; [section: string]: unknown }): Promise<Server> {
  await using cleanup = new AsyncDisposableStack();
  const folder = cleanup.use(await createFolder()).path;
  await writeFile(join(folder, 'reprise.yaml'), JSON.stringify({ ...config, port: 0, logLevel: 'error' }));
  const token = randomUUID();
  const server = fork(PROGRAM, ['serve'], {
    cwd: folder,
    env: { REPRISE_ADMIN_TOKEN: token },
    execArgv: [...process.execArgv, '--import', END_WITH_PARENT],
    stdio: ['ignore', 'pipe', 'inherit', 'ipc'],
  });
  const exited = once(server, 'exit');
  cleanup.defer(async () => {
    if (server.connected) server.disconnect();
    await exited;
  });
  for await (const line of createInterface(server.stdout as NodeJS.ReadableStream)) {
    const url = /listening on (\S+)/.exec(line)?.[1];
    if (url) return Object.assign(cleanup.move(), { url, token, headers: { authorization: `Bearer ${token}` } });
  }
  throw new Error('The server stopped while starting.');
}
