import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { setback } from '../faults.ts';
import type { Command, Exit } from '../platform.ts';
import { killIfOrphaned, signalCommand, spare, tellWatchdog } from './kill-commands.ts';

/** The server's variables that a command gets. Any other may be a secret. */
const PASSED_ON =
  /^(PATH|HOME|USER|LOGNAME|SHELL|LANG|LANGUAGE|LC_\w+|TZ|TMPDIR|TE?MP|PATHEXT|SYSTEMROOT|COMSPEC|USERPROFILE)$/i;

const TAIL_LENGTH = 32 * 1024;

/** Between SIGTERM and SIGKILL. After any other abort than a timeout, the job may soon start elsewhere. */
const GRACE_MS = { timeout: 2000, other: 100 };

/** How long output may follow the exit. Something that the command left running can hold its pipes for ever. */
const LAST_OUTPUT_MS = 500;

const WINDOWS = process.platform === 'win32';

/** Runs a program without a shell, in a session of its own. An abort ends it with its children. */
export async function runCommand({ argv: [program = '', ...args], cwd, env, input, signal }: Command): Promise<Exit> {
  signal.throwIfAborted();
  const inherited = Object.entries(process.env).filter(([name]) => PASSED_ON.test(name));
  // Starting it takes a moment, which must not pass with the command unwatched.
  tellWatchdog();
  const child = spawn(program, args, { cwd, env: { ...Object.fromEntries(inherited), ...env }, detached: !WINDOWS });
  if (child.pid === undefined) throw cannotStart(program, cwd, (await once(child, 'error'))[0]);
  killIfOrphaned(child.pid);
  const [stdout, stderr] = [keepTail(child.stdout), keepTail(child.stderr)];
  // A command need not read its input.
  child.stdin.on('error', () => {}).end(input);

  const closed = once(child, 'close');
  let killed: Promise<void> | undefined;
  const kill = (): void => {
    killed = killWithChildren(
      child,
      closed,
      GRACE_MS[signal.reason?.name === 'TimeoutError' ? 'timeout' : 'other'],
    ).catch(
      // No process could be started to do it.
      () => void child.kill('SIGKILL'),
    );
  };
  signal.addEventListener('abort', kill);
  await once(child, 'exit');
  await Promise.race([closed, sleep(LAST_OUTPUT_MS, null, { ref: false })]);
  signal.removeEventListener('abort', kill);
  await killed;
  spare(child.pid);
  for (const pipe of child.stdio) pipe?.destroy();
  return { code: child.exitCode, signal: child.signalCode, stdout: stdout(), stderr: stderr() };
}

async function killWithChildren({ pid = 0 }: ChildProcess, closed: Promise<unknown>, graceMs: number): Promise<void> {
  if (WINDOWS) {
    await once(spawn('taskkill', ['/pid', String(pid), '/t', '/f'], { stdio: 'ignore' }), 'exit');
    return;
  }
  await signalCommand(pid, 'TERM');
  await Promise.race([closed, sleep(graceMs, null, { ref: false })]);
  await signalCommand(pid, 'KILL');
}

function keepTail(stream: Readable): () => string {
  let tail = '';
  stream.setEncoding('utf8').on('data', (chunk: string) => {
    tail = (tail + chunk).slice(-TAIL_LENGTH);
  });
  return () => tail;
}

function cannotStart(
  program: string,
  cwd: string | undefined,
  { code = 'ESPAWN', message }: NodeJS.ErrnoException,
): Error {
  const known: Record<string, string> = {
    ENOENT: cwd && !existsSync(cwd) ? `there is no folder ${cwd}` : 'there is no such program, or its #! line is wrong',
    EACCES: 'it may not be run. Try chmod +x',
  };
  return setback(code, `Cannot start ${program}: ${known[code] ?? message}`);
}
