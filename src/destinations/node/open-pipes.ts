import { spawn } from 'node:child_process';
import { closeSync, constants, openSync } from 'node:fs';
import { Socket } from 'node:net';

/** Holds three pipes as the descriptors 4, 5 and 6 of one process, prints its id, and waits for its input to end. */
const HOLD_PIPES = `exec 3<&0; : | { exec 4<&0; : | { exec 5<&0; : | { exec 6<&0
  read -r pid rest < /proc/self/stat && echo "$pid" && read -r rest <&3; }; }; }`;

/** The pipes for a command's standard input, output and error. */
export interface Pipes {
  /** The command's ends. Close them once it has been started. */
  readonly descriptors: readonly number[];
  readonly stdin: Socket;
  readonly stdout: Socket;
  readonly stderr: Socket;
}

/**
 * Creates real pipes for a command. Node gives a child process sockets instead, and Linux cannot open a socket as
 * /dev/stdin or /dev/stdout. Node has no call that creates a pipe, so a shell creates them and this process opens them
 * through /proc. A named pipe would not work, because opening it blocks after its writer has closed. Returns null on
 * other systems, or if there is no shell or no /proc.
 */
export async function openPipes(): Promise<Pipes | null> {
  if (process.platform !== 'linux') return null;
  const shell = spawn('/bin/sh', ['-c', HOLD_PIPES], { detached: true, env: {}, stdio: ['pipe', 'pipe', 'ignore'] });
  shell.on('error', () => {});
  if (shell.pid === undefined) return null;
  const opened: number[] = [];
  try {
    const { value: pid } = await shell.stdout[Symbol.asyncIterator]().next();
    const open = (descriptor: number, mode: number): number => {
      const end = openSync(`/proc/${Number(String(pid))}/fd/${descriptor}`, mode);
      opened.push(end);
      return end;
    };
    const pipe = (descriptor: number): { write: number; read: number } => ({
      write: open(descriptor, constants.O_WRONLY),
      read: open(descriptor, constants.O_RDONLY),
    });
    const [input, output, errors] = [pipe(4), pipe(5), pipe(6)];
    return {
      descriptors: [input.read, output.write, errors.write],
      stdin: new Socket({ fd: input.write, readable: false }),
      stdout: new Socket({ fd: output.read, writable: false }),
      stderr: new Socket({ fd: errors.read, writable: false }),
    };
  } catch {
    for (const end of opened) closeSync(end);
    return null;
  } finally {
    shell.stdin.destroy();
    shell.stdout.destroy();
  }
}
