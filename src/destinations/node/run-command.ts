import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Command, Exit } from '../platform.ts';
import { signalCommand, stopWatching } from './kill-commands.ts';
import { startCommand } from './start-command.ts';

/**
 * How many characters are kept from the end of an output, and from the end of each line. More than 20 lines always fit.
 */
const TAIL_LENGTH = 256 * 1024;
const LINE_LENGTH = 12 * 1024;

/**
 * The time between SIGTERM and SIGKILL. It is short unless the abort is a timeout, because after other aborts the job
 * may soon start in another process.
 */
const GRACE_MS = { timeout: 2000, other: 100 };
const GRACE_POLL_MS = 100;

/**
 * How long to keep reading output after the command exits. A background process that it started could keep the pipes
 * open for ever.
 */
const LAST_OUTPUT_MS = 500;

/** Runs a program to its end. An abort ends it with its children. */
export async function runCommand(command: Command): Promise<Exit> {
  const { input, signal } = command;
  signal.throwIfAborted();
  const { child, pid, stdin, stdout, stderr } = await startCommand(command);
  const [outputTail, errorTail] = [keepTail(stdout), keepTail(stderr)];
  // A command need not read its input.
  stdin.on('error', () => {}).end(input);

  const exited = once(child, 'exit');
  const closed = Promise.allSettled([exited, once(stdout, 'close'), once(stderr, 'close')]);
  let killed: Promise<void> | undefined;
  const kill = (): void => {
    killed = killWithChildren(
      pid,
      closed,
      GRACE_MS[signal.reason?.name === 'TimeoutError' ? 'timeout' : 'other'],
    ).catch(
      // The shell that sends the signals could not be started, so kill at least the command itself.
      () => void child.kill('SIGKILL'),
    );
  };
  signal.addEventListener('abort', kill);
  if (signal.aborted) kill();
  await exited;
  await Promise.race([closed, sleep(LAST_OUTPUT_MS, null, { ref: false })]);
  signal.removeEventListener('abort', kill);
  await killed;
  stopWatching(pid);
  stdin.destroy();
  for (const output of [stdout, stderr]) if (!output.destroyed) discardRest(output);
  return { code: child.exitCode, signal: child.signalCode, stdout: outputTail(), stderr: errorTail() };
}

async function killWithChildren(pid: number, closed: Promise<unknown>, graceMs: number): Promise<void> {
  if (process.platform === 'win32') {
    await once(spawn('taskkill', ['/pid', String(pid), '/t', '/f'], { stdio: 'ignore' }), 'exit');
    return;
  }
  await signalCommand(pid, 'TERM');
  const killAt = performance.now() + graceMs;
  await Promise.race([closed, sleep(graceMs, null, { ref: false })]);
  // A child that writes to a file of its own may still be cleaning up after the outputs have closed.
  while (performance.now() + GRACE_POLL_MS < killAt && (await signalCommand(pid, '0'))) await sleep(GRACE_POLL_MS);
  await signalCommand(pid, 'KILL');
}

function keepTail(stream: Readable): () => string {
  let tail = '';
  stream.setEncoding('utf8').on('data', (chunk: string) => {
    tail += chunk;
    if (tail.length < 2 * TAIL_LENGTH) return;
    const lines = tail.split('\n').map((line) => line.slice(-LINE_LENGTH));
    tail = lines.join('\n').slice(-TAIL_LENGTH);
  });
  return () => tail;
}

/**
 * Hands an output pipe over to a `cat` process that discards it. A background process that the command started would
 * die of SIGPIPE if nothing read its output. The `cat` ends when the pipe closes, and can outlive this process.
 */
function discardRest(output: Readable): void {
  if (process.platform !== 'win32')
    spawn('cat', { detached: true, env: { PATH: process.env.PATH }, stdio: [output, 'ignore', 'ignore'] })
      .on('error', () => {})
      .unref();
  output.destroy();
}
