import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Socket } from 'node:net';

/**
 * Defines the shell function `end SIGNAL LEADER`. Each command is the leader of its own Unix session, and the function
 * signals the command's process group. Where /proc exists, it also signals the session's other groups, such as the one
 * that `timeout` creates. It fails if there was no process to signal.
 */
const END = `end() {
  missed=1
  kill -s "$1" -- "-$2" && missed=0
  for stat in /proc/[0-9]*/stat; do
    read -r line < "$stat" && set -- "$1" "$2" \${line##*) } && [ "$6" = "$2" ] && [ "$5" != "$2" ] && kill -s "$1" -- "-$5" && missed=0
  done
  return $missed
}`;

/**
 * The watchdog's shell script. Each line of its input lists the process ids of all running commands. The input closes
 * when this process ends for any reason, and the script then kills the commands in the last list.
 */
const WATCH = `${END}; while read -r list; do leaders=$list; done; for leader in $leaders; do end KILL "$leader"; done`;

const leaders = new Set<number>();
let watchdog: Socket | null = null;

/**
 * Signals a command and its children, and returns whether any of them existed. The signal 0 only checks whether they
 * exist.
 */
export async function signalCommand(leader: number, signal: 'TERM' | 'KILL' | '0'): Promise<boolean> {
  const shell = spawn('/bin/sh', ['-c', `${END}; end ${signal} ${leader}`], { env: {}, stdio: 'ignore' });
  const [code] = await once(shell, 'exit');
  return code === 0;
}

/**
 * Makes the watchdog kill a command and its children if this process dies, even by SIGKILL. Otherwise the command could
 * still be running when another process retries its job.
 */
export function killIfOrphaned(leader: number): void {
  leaders.add(leader);
  tellWatchdog();
}

export function stopWatching(leader: number): void {
  leaders.delete(leader);
  tellWatchdog();
}

/** Sends the list of running commands to the watchdog, and first starts the watchdog if it is not running. */
export function tellWatchdog(): void {
  if (process.platform === 'win32') return;
  watchdog ??= start();
  watchdog.write(`${[...leaders].join(' ')}\n`);
}

function start(): Socket {
  const child = spawn('/bin/sh', ['-c', WATCH], { detached: true, env: {}, stdio: ['pipe', 'ignore', 'ignore'] });
  const lost = (): void => {
    watchdog = null;
  };
  child.on('error', lost).on('exit', lost).unref();
  return (child.stdin as Socket).on('error', () => {}).unref();
}
