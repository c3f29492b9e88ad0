import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync } from 'node:fs';
import type { Readable, Writable } from 'node:stream';
import { retryableError } from '../faults.ts';
import type { Command } from '../platform.ts';
import { killIfOrphaned, tellWatchdog } from './kill-commands.ts';
import { openPipes } from './open-pipes.ts';

/**
 * The environment variables that a command inherits from the server. The others are withheld, because they may be
 * secrets.
 */
const PASSED_ON =
  /^(PATH|HOME|USER|LOGNAME|SHELL|LANG|LANGUAGE|LC_\w+|TZ|TMPDIR|TE?MP|PATHEXT|SYSTEMROOT|COMSPEC|USERPROFILE)$/i;

/** A command that is running. */
export interface Started {
  readonly child: ChildProcess;
  readonly pid: number;
  readonly stdin: Writable;
  readonly stdout: Readable;
  readonly stderr: Readable;
}

/** Starts a program without a shell, in a session of its own, and has it killed if this process dies. */
export async function startCommand({ argv: [program = '', ...args], cwd, env, signal }: Command): Promise<Started> {
  const inherited = Object.entries(process.env).filter(([name]) => PASSED_ON.test(name));
  const pipes = await openPipes();
  try {
    signal.throwIfAborted();
    // Start the watchdog before the command, so that the command is not unwatched while the watchdog starts.
    tellWatchdog();
    const child = spawn(program, args, {
      cwd,
      env: { ...Object.fromEntries(inherited), ...env },
      detached: process.platform !== 'win32',
      stdio: pipes ? [...pipes.descriptors] : 'pipe',
    });
    if (child.pid === undefined) throw (await once(child, 'error'))[0];
    killIfOrphaned(child.pid);
    const { stdin, stdout, stderr } = pipes ?? child;
    return { child, pid: child.pid, stdin, stdout, stderr } as Started;
  } catch (error) {
    for (const stream of [pipes?.stdin, pipes?.stdout, pipes?.stderr]) stream?.destroy();
    throw signal.aborted ? signal.reason : cannotStart(program, cwd, error as NodeJS.ErrnoException);
  } finally {
    for (const descriptor of pipes?.descriptors ?? []) closeSync(descriptor);
  }
}

function cannotStart(
  program: string,
  cwd: string | undefined,
  { code = 'ESPAWN', message }: NodeJS.ErrnoException,
): Error {
  const notFound =
    cwd && !existsSync(`${cwd}/.`) ? `there is no folder ${cwd}` : 'there is no such program, or its #! line is wrong';
  const known: Record<string, string> = {
    ENOENT: notFound,
    ENOTDIR: notFound,
    EACCES: 'it may not be run. Try chmod +x',
  };
  return retryableError(code, `Cannot start ${program}: ${known[code] ?? message}`);
}
